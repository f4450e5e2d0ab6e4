package format_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"kafka_go/format"
	"kafka_go/format/shrink"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
)

const (
	oneSecond  = "\xd7\x00\x00\x00\x00\x01\x00\x0f\x42\x40" // It is one second and a millisecond.
	groupStart = "\x92\x92\xd7\x00\xff\xff\xff\xff\x00\x00\x00\x00\x81\xa6schema\xa4otlp\x81\xa8resource\x81\xa1a\x01"
	groupEnd   = "\x92\x92\xd7\x00\xff\xff\xff\xfe\x00\x00\x00\x00\x80\x80"
	mixedChunk = "\x92\x02\x80" + "\x92\xcb\x3f\xf8\x00\x00\x00\x00\x00\x00\x80" + groupStart +
		"\x92\x92" + oneSecond + "\x81\xa1m\x01\x81\xaeevent_metadata\x02" + groupEnd + "\x92" + oneSecond + "\x80"
)

func TestEventLayoutsAndGroups(t *testing.T) {
	var got []string
	for _, m := range messages(formatter(t, nil).Format("t", []byte(mixedChunk))) {
		_, fromTime, _ := strings.Cut(string(m.Value), `"timestamp":`)
		got = append(got, fromTime)
	}
	equal(t, strings.Join(got, " "),
		`2000} 1500} 1001,"log_event_metadata":2,"event_metadata":{"m":1},"event_group":{"resource":{"a":1}}} 1001}`)
	equal(t, format.Count([]byte(mixedChunk)), 4)
}

func TestDamageCostsOnlyWhatFollows(t *testing.T) {
	f, one := formatter(t, nil), rig.Chunk(`{"k":{"a":[1,2.5,"some text"]},"log":"line"}`)
	chunk := bytes.Repeat(one, 3)
	for end := range chunk {
		result := f.Format("t", chunk[:end:end])
		equal(t, len(messages(result)), end/len(one))
		if end%len(one) == 0 {
			rig.Check(t, result.Damage)
		} else {
			contains(t, fmt.Sprint(result.Damage), fmt.Sprintf("damaged at byte %d;", end-end%len(one)))
		}
	}
	for _, garbage := range []string{"\xc1", "\x01", "\x92\x01\xa1x", "\x93\x01\x80\x80", "\x92\xa1x\x80",
		"\x92\x01\xdf\xff\xff\xff\xff", "\x92\x01\x81\xa1a\xdd\xff\xff\xff\xff"} {
		result := f.Format("t", bytes.Join([][]byte{one, one}, []byte(garbage)))
		equal(t, len(messages(result)), 1)
		contains(t, fmt.Sprint(result.Damage), fmt.Sprintf("damaged at byte %d;", len(one)))
	}
}

var routed = keys{
	"topic": "logs-{k.ns},audit", "fallback_topic": "other", "key_field": "k.pod", "headers": "a=b,c={k.pod}",
	"headers_key":    "h",
	"exclude_fields": "k.l.*", "partition_fields": "k.ns,n", "partition_id_field": "p", "meta_host": "{k.pod}",
}

var everyFormat = []keys{
	{"format": "nested", "include_original_message": "on"}, {"format": "flattened"}, {"format": "raw"},
	{"format": "json", "json_escape_html": "on"},
	{"format": "envelope", "json_pretty": "on"}, {"format": "template", "template": "{timestamp} {k} {log}"},
	{"format": "msgpack"}, {"format": "gelf"}, routed, {"format": "avro"}, routed.With(keys{"format": "protobuf"}),
	{"format": "msgpack", "replace_dots": "on", "key": "{severityString}{event_metadata}{event_group}"},
}

const richRecord = `{"log":"a ` +
	`\"line\"","level":"INFO","host":"h","n":1.5,"p":"3","h":{"x":1},"a.b":1,"a":{"b":[{"c":1}]},"k":{"ns":"shop",` +
	`"pod":"web-1","l":{"x":"y"}}}`

func FuzzChunk(f *testing.F) {
	f.Add([]byte(mixedChunk))
	f.Add(rig.Chunk(richRecord, richRecord, `{"a":1,"a":{"b":1,"b":2}}`, richRecord))
	f.Add(rig.Chunk(`{"log":"a","k":{"ns":"x"},"host":1}`, `{"log":"b","k":{"ns":"x"},"host":"node1"}`,
		`{"log":2,"k":{"ns":"x"},"host":[3]}`))
	var formatters []*format.Formatter
	for _, given := range everyFormat {
		formatters = append(formatters, formatter(f, given))
	}
	f.Fuzz(func(t *testing.T, chunk []byte) {
		for i, formatter := range formatters {
			checkSameResult(t, formatter.Worker(), formatter.WorkerWithoutShapes(), "tag", chunk)
			all := messages(formatter.Worker().Format("tag", chunk))
			if len(everyFormat[i]["topic"]) == 0 {
				equal(t, len(all), format.Count(chunk))
			}
			for _, m := range all {
				if m.Flags&message.JSON != 0 {
					checkKeysAreUnique(t, m.Value)
				}
				shrink.Truncate(&m.Message, m.Size()/2)
			}
		}
	})
}

func TestNothingIsAllocatedPerRecord(t *testing.T) {
	const records = 2000
	chunk := bytes.Repeat(rig.Chunk(richRecord, strings.Replace(richRecord, "shop", "bad name", 1)), records/2)
	for _, given := range everyFormat {
		// encoding/json's pooled scanner is dropped at random under the race detector.
		f := formatter(t, given.With(keys{"json_pretty": ""}))
		if allocations := testing.AllocsPerRun(10, func() { f.Format("tag", chunk) }); allocations > records/20 {
			t.Errorf("%v: %.0f allocations for %d records", given, allocations, records)
		}
	}
}
