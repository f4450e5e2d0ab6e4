package format_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"kafka_go/format"
	"kafka_go/test/rig"
)

func values(result format.Result) string {
	var all []string
	for _, m := range messages(result) {
		all = append(all, string(m.Value))
	}
	return strings.Join(all, " ")
}

func TestTemplatesReadEachEventsSeverityMetadataAndGroup(t *testing.T) {
	const template = `{severityString}/{event_metadata.otlp.attributes.http.route||"-"}/` +
		`{event_group.resource.attributes.service.name||"-"}`
	events := slices.Concat(
		withMetadata(`{}`, `{"log":"ERROR x"}`),
		withMetadata(`{"otlp":{"attributes":{"http.route":"a"}}}`, `{"log":"WARN x"}`),
		withMetadata(`{}`, `{"log":"x"}`),
	)
	group := func(name string) []byte {
		return inAGroup(`{"resource":{"attributes":{"service.name":"`+name+`"}}}`, events)
	}
	own := withMetadata(`{"otlp":{"attributes":{"http.route":"a"}}}`,
		`{"severityString":"Mine","event_metadata":{"otlp":{"attributes":{"http.route":"mine"}}}}`)
	f := formatter(t, keys{"format": "template", "template": template, "key": template, "headers": "h=" + template})
	result := f.Format("tag", slices.Concat(events, group("cart"), group("shop"), own))
	equal(t, values(result), "error/-/- warn/a/- info/-/- error/-/cart warn/a/cart info/-/cart "+
		"error/-/shop warn/a/shop info/-/shop Mine/mine/-")
	for _, m := range messages(result) {
		equal(t, string(m.Key), string(m.Value))
		equal(t, m.headers(), "h="+string(m.Value))
	}
}

func TestATopicNamedThroughTheEventIsNamedByARecord(t *testing.T) {
	for path, event := range map[string]func(name string) []byte{
		"severityString":   func(name string) []byte { return rig.Chunk(`{"level":"` + name + `"}`) },
		"event_metadata.a": func(name string) []byte { return withMetadata(`{"a":"`+name+`"}`, `{}`) },
		"event_group.a":    func(name string) []byte { return inAGroup(`{"a":"`+name+`"}`, rig.Chunk(`{}`)) },
	} {
		t.Run(path, func(t *testing.T) {
			f := formatter(t, keys{"topic": "{" + path + "}", "fallback_topic": "other", "max_topics": "2"})
			var topics []string
			chunk := slices.Concat(event("__x"), event("a"), event("b"), event("c"))
			for _, m := range messages(f.Format("tag", chunk)) {
				topics = append(topics, m.topic)
			}
			equal(t, fmt.Sprint(topics), "[other other a b]")
			equal(t, f.VouchesFor("a"), false)
		})
	}
}

func TestALargeValueInAGroupIsNotCopiedForEachRecord(t *testing.T) {
	group := `{"large":"` + strings.Repeat("x", 1<<20) + `","small":"y"}`
	f := formatter(t, keys{"format": "template", "template": "{event_group.large}{event_group}{event_group.small}"})
	result := f.Format("tag", inAGroup(group, bytes.Repeat(rig.Chunk(`{}`), 1000)))
	equal(t, values(result), strings.Repeat("y ", 999)+"y")
	equal(t, result.Fallbacks[format.ValueUnresolved], 1000)
}

func TestTraceAndSpanIDsAreHex(t *testing.T) {
	// The span's bytes happen to be text, and other binary values stay as they were.
	const trace, span = "4bf92f3577b34da6a3ce929d0e0e4736", "6162636465666768"
	const metadata = "\x81\xa4otlp\x83\xa8trace_id\xc4\x10" +
		"\x4b\xf9\x2f\x35\x77\xb3\x4d\xa6\xa3\xce\x92\x9d\x0e\x0e\x47\x36" +
		"\xa7span_id\xc4\x08abcdefgh\xa1b\xc4\x01\xff"
	header := event("")
	withIDs := slices.Concat(header[:len(header)-1], []byte(metadata), asMsgpack(`{}`))

	got := only(t, formatter(t, keys{"key": "{event_metadata.otlp.trace_id}"}), withIDs)
	contains(t, string(got.Value), `{"otlp":{"trace_id":"`+trace+`","span_id":"`+span+`","b":"/w=="}}`)
	equal(t, string(got.Key), trace)
	got = only(t, formatter(t, keys{"format": "flattened"}), withIDs)
	contains(t, string(got.Value), `"event_metadata.otlp.span_id":"`+span+`"`)
	got = only(t, formatter(t, nil), withMetadata(`{"otlp":{"trace_id":"`+span+`"}}`, `{}`))
	contains(t, string(got.Value), `"trace_id":"`+span+`"`)
}
