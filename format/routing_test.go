package format_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"kafka_go/format"
	"kafka_go/format/expr"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
)

func TestPathsAndTemplates(t *testing.T) {
	record := rig.Chunk(`{"tag":"field","e":"","z":null,"n":7,"d":1,"d":2,"a.b":"dotted","items":[{"sku":"A"}],` +
		`"k":{"labels":{"app.io/name":"web","app":"x"}}}`)
	for template, want := range map[string]string{
		`{k.labels."app.io/name"}`: "web", `{.k.labels.app.io/name}`: "web", `{$k['labels']['app']}`: "x",
		`{{ items[0].sku }}`: "A",
		`{a.b}`:              "dotted", `{d}`: "2", `{e||z||items[1]||n||"x"}`: "7", `{ e || "a\"}" }`: `a"}`,
		`\{{n}\}\,\n`: `{7},\n`,
		`{tag} {.tag} {tag[1]} {$TAG[0]} {tag[2]||"none"}`: "app.web field web app none",
		`{hostname} {forwarder_name}`:                      "node1 out",
	} {
		equal(t, string(only(t, formatter(t, keys{"format": "template", "template": template}), record).Value), want)
	}
}

func TestMalformedTemplatesShowWhere(t *testing.T) {
	for template, at := range map[string]int{
		"a{b": 3, "a}": 1, "{}": 1, "{a..b}": 3, "{a[x]}": 3, "{a[1}": 4, `{"a}`: 4, "{a|b}": 2, "{{a}": 3, "{a.*}": 3,
		"{a b}": 3, "{a}-${B}": 4,
	} {
		_, err := expr.ParseTemplate(template)
		if syntax, ok := errors.AsType[*expr.SyntaxError](err); !ok || syntax.Offset != at ||
			!strings.Contains(err.Error(), template[:at]+"<-- here") {
			t.Errorf("%s: got %v, want an error at %d", template, err, at)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add(`a={x.y[0]||tag[1]||"z"},b={{ $k['ns'] }}\,`)
	chunk := rig.Chunk(richRecord)
	f.Fuzz(func(t *testing.T, text string) {
		cfg := format.Config{Kind: format.JSON, FallbackTopic: "other", MaxTopics: 1}
		cfg.Topics, _ = expr.ParseTemplates("logs")
		cfg.Headers, _ = expr.ParsePairs(text)
		cfg.Key, _ = expr.ParseTemplate(text)
		cfg.Exclude, _ = expr.ParsePatterns(text)
		cfg.HeadersKey, _ = expr.ParsePath(text)
		decoded(t, only(t, format.New(cfg), chunk).Value)

		// Any text can be quoted into a literal.
		literal, err := expr.ParseTemplate("{" + expr.Quote(text) + "}")
		rig.Check(t, err)
		constant, _ := literal.Constant(expr.Identity{})
		equal(t, constant, text)
	})
}

func topicsOf(result format.Result) string {
	var topics []string
	for _, set := range result.Sets {
		topics = append(topics, fmt.Sprint(set.Topic, ":", set.Count))
	}
	return strings.Join(topics, " ")
}

func TestOddTopicsTakeTheFallback(t *testing.T) {
	f := formatter(t, keys{"topic": "{t}", "fallback_topic": "other", "allowed_topics": "app-*,_*"})
	for value, why := range map[string]format.Fallback{
		`null`: format.TopicUnresolved, `7`: format.TopicUnresolved, `{"a":1}`: format.TopicUnresolved,
		`""`:            format.TopicUnresolved,
		`"app-a,app-b"`: format.TopicIllegal, `"app-{tag}"`: format.TopicIllegal, `".."`: format.TopicIllegal,
		`"app-` + strings.Repeat("x", 246) + `"`: format.TopicIllegal,
		`"db"`:                                   format.TopicNotAllowed,
		`"__consumer_offsets"`:                   format.TopicNotAllowed,
	} {
		result := f.Format("t", rig.Chunk(`{"t":"app-1"}`, `{"t":`+value+`}`, `{"t":`+value+`}`))
		equal(t, topicsOf(result), "app-1:1 other:2")
		equal(t, result.Fallbacks[why], 2)
	}
}

func TestEachTopicGetsTheRecordOnce(t *testing.T) {
	f := formatter(t, keys{"topic": `all, {a}, {b||"default"}`, "fallback_topic": "all", "allowed_topics": "x"})
	equal(t, topicsOf(f.Format("t", rig.Chunk(`{"a":"x","b":"x"}`, `{}`, `{"a":"default"}`))), "all:3 x:1 default:2")
}

func TestIdleTopicsGiveUpTheirPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := formatter(t, keys{"topic": "{t}", "fallback_topic": "other", "max_topics": "2"})
		send := func(topics ...string) (result format.Result) {
			return f.Format("t", rig.Chunk(strings.Fields(`{"t":"`+strings.Join(topics, `"} {"t":"`)+`"}`)...))
		}
		full := send("a", "b", "c")
		equal(t, topicsOf(full), "a:1 b:1 other:1")
		equal(t, full.Fallbacks[format.TopicLimit], 1)
		time.Sleep(6 * time.Minute)
		send("a")
		time.Sleep(6 * time.Minute)
		equal(t, topicsOf(send("c", "b", "a")), "c:1 other:1 a:1")
	})
}

func TestKeysHeadersAndPartitions(t *testing.T) {
	f := formatter(t, bareJSON.With(keys{
		"key": "k-{k}", "headers": `env=prod, env={e}, list=a\,b`, "headers_key": "m.h", "partition_id_field": "p",
		"partition_fields": "a,b", "kafka_timestamp": "event",
	}))
	full := only(t, f,
		rig.Chunk(`{"k":5,"e":"eu","p":"3","a":"x","b":1,"m":{"h":{"n":1,"env":"evil","split.id":"1",`+
			`"dead_letter.topic":"t"}}}`))
	equal(t, fmt.Sprint(string(full.Key), "|", full.headers(), "|", full.Partition, "|", string(full.HashKey), "|",
		full.Time), "k-5|env=prod env=eu list=a,b n=1|3|x1|1781026402592")
	equal(t, string(full.Value), `{"k":5,"e":"eu","p":"3","a":"x","b":1,"m":{}}`)

	const odd = `{"k":{},"p":-1,"m":{"h":"no map"}}`
	result := f.Format("t", rig.Chunk(odd))
	got := messages(result)[0]
	equal(t, fmt.Sprint(len(got.Key), got.headers(), got.Partition, string(got.Value)),
		fmt.Sprint(0, "env=prod list=a,b", message.AnyPartition, odd))
	equal(t, fmt.Sprint(result.Fallbacks[format.KeyUnresolved], result.Fallbacks[format.HeaderUnresolved],
		result.Fallbacks[format.PartitionUnresolved]), "1 2 2")
}

func TestOnlyTheFallbackCopyIsLabelled(t *testing.T) {
	for _, c := range []struct{ topic, record, want string }{
		{"{ns}", `{}`, "other: a=b fallback.reason=topic_unresolved"},
		{"{ns}", `{"ns":"a b"}`, "other: a=b fallback.reason=topic_illegal fallback.topic=a b"},
		{"{ns}", `{"ns":"__x"}`, "other: a=b fallback.reason=topic_not_allowed fallback.topic=__x"},
		{"{ns}", `{"ns":"` + strings.Repeat("x", 9000) + `"}`,
			"other: a=b fallback.reason=topic_illegal fallback.topic=" + strings.Repeat("x", 250)},
		{"{ns}", `{"ns":"fine","h":{"fallback.topic":"forged"}}`, "fine: a=b"},
		{"{ns},audit", `{}`, "other: a=b fallback.reason=topic_unresolved; audit: a=b"},
		{"audit,{ns},{app}", `{"app":"!"}`, "audit: a=b; other: a=b fallback.reason=topic_unresolved"},
	} {
		f := formatter(t, keys{"topic": c.topic, "fallback_topic": "other", "headers": "a=b", "headers_key": "h"})
		var got []string
		for _, m := range messages(f.Format("tag", rig.Chunk(c.record))) {
			got = append(got, m.topic+": "+m.headers())
		}
		equal(t, strings.Join(got, "; "), c.want)
	}
}

func TestBuiltinSectionTakesPathsAsTopics(t *testing.T) {
	section := keys{"topics": "/Root/Db/Topic-1,/Root/Db/Topic-2"}
	equal(t, only(t, formatter(t, section), rig.Chunk(`{}`)).topic, "/Root/Db/Topic-1")
	routed := formatter(t, section.With(keys{"topic_key": "to"}))
	equal(t, only(t, routed, rig.Chunk(`{"to":"/Root/Db/Topic-2"}`)).topic, "/Root/Db/Topic-2")
	equal(t, only(t, routed, rig.Chunk(`{"to":"/Root/Db/Other"}`)).topic, "/Root/Db/Topic-1")
}
