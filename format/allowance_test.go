package format_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"kafka_go/format"
	"kafka_go/format/shrink"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

const tooWide = message.JSON | message.TooWide

// allocatedBy counts the bytes that work allocates, whether or not it frees them.
func allocatedBy(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func countFlags(result format.Result) map[message.Flags]int {
	counts := map[message.Flags]int{}
	for _, m := range messages(result) {
		counts[m.Flags]++
	}
	return counts
}

// wideRecord flattens to about keySize times leaves bytes.
func wideRecord(keySize, leaves int) string {
	var members []string
	for i := range leaves {
		members = append(members, fmt.Sprintf(`"%d":1`, i))
	}
	return `{"` + strings.Repeat("k", keySize) + `":{` + strings.Join(members, ",") + `}}`
}

func resource(size int) string {
	return `{"resource":{"attributes":{"a":"` + strings.Repeat("r", size) + `"}}}`
}

func TestAChunkCannotMultiplyItsSize(t *testing.T) {
	const tiny, records = `{"a":1}`, 5000
	long, tinyRun := strings.Repeat("t", 60_000), bytes.Repeat(rig.Chunk(tiny), records)
	wide, flat := wideRecord(10_000, 500), keys{"format": "flattened"}
	wideRun := bytes.Repeat(rig.Chunk(wide), 60)
	deep := `{"a":` + strings.Repeat("[", 120) + strings.Repeat("1,", 400_000) + "1" + strings.Repeat("]", 120) + "}"
	for _, c := range []struct {
		name   string
		keys   keys
		tag    string
		chunk  []byte
		record string
	}{
		{"tag", nil, long, tinyRun, tiny},
		{"tag in an envelope", keys{"format": "envelope", "json_pretty": "on"}, long, tinyRun, tiny},
		{"tag in a template", keys{"format": "template", "template": "{tag}"}, long, tinyRun, tiny},
		{"tag as key", keys{"format": "raw", "key": "{tag}"}, long, tinyRun, tiny},
		{"long header", keys{"format": "msgpack", "headers": "h=" + long}, "t", tinyRun, tiny},
		{"several topics", keys{"topic": "a,b,c,d,e,f,g,h"}, long, tinyRun[:len(tinyRun)/5], tiny},
		{"group", nil, "t", inGroup(resource(60_000), tinyRun), tiny},
		{"wide group", flat, "t", inGroup(wideRecord(500, 120), tinyRun), tiny},
		{"flattened", flat, "t", wideRun, wide},
		{"gelf", keys{"format": "gelf"}, "t", wideRun, wide},
		{"pretty", keys{"json_pretty": "on"}, "t", rig.Chunk(deep), deep},
		{"pretty envelope", keys{"format": "envelope", "json_pretty": "on"}, "t", rig.Chunk(deep), deep},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := formatter(t, c.keys)
			var result format.Result
			if allocated := allocatedBy(func() { result = f.Format(c.tag, c.chunk) }); allocated > 200<<20 {
				t.Fatalf("a chunk of %d bytes took %d MiB, want at most 200", len(c.chunk), allocated>>20)
			}
			size := 0
			for _, set := range result.Sets {
				equal(t, set.Count, format.Count(c.chunk))
				size += len(set.Data)
			}
			if size > 32<<20 {
				t.Errorf("its messages have %d MiB, want at most 32", size>>20)
			}
			all := messages(result)
			last := all[len(all)-1]
			equal(t, last.Flags, tooWide)
			equal(t, string(last.Value), c.record)
		})
	}
}

func TestOutsizeMessagesDoNotCostTheirNeighbours(t *testing.T) {
	tiny := rig.Chunk(`{"a":1}`)
	neighbours := slices.Concat(rig.Chunk(richRecord, `{}`), inGroup(resource(3000), bytes.Repeat(tiny, 998)))
	f := formatter(t, keys{"format": "flattened"})
	want := valueTexts(t, f.Format("t", neighbours))
	for name, outsize := range map[string][]byte{
		"wide records": bytes.Repeat(rig.Chunk(wideRecord(10_000, 500)), 60),
		"long group":   inGroup(resource(20_000), bytes.Repeat(tiny, 5000)),
	} {
		result := f.Format("t", slices.Concat(outsize, neighbours))
		if countFlags(result)[tooWide] == 0 {
			t.Fatalf("%s: got no dead letter, want some", name)
		}
		for i, got := range valueTexts(t, result)[format.Count(outsize):] {
			if got != want[i] {
				t.Fatalf("%s: neighbour %d is %.200s, want %.200s", name, i, got, want[i])
			}
		}
	}
}

func TestOrdinaryChunksStayWithinTheirAllowance(t *testing.T) {
	tag := strings.Repeat("t", 300)
	for name, chunk := range map[string][]byte{
		"empty records": bytes.Repeat(rig.Chunk(`{}`), 20_000),
		"kubernetes":    workload.New(1, workload.Kubernetes).Chunk(0, 500),
		"nested":        workload.New(1, workload.NestedJSON).Chunk(0, 500),
		"long resource": inGroup(resource(4000), bytes.Repeat(rig.Chunk(`{"log":"ok"}`), 8192)),
		"one wide":      rig.Chunk(wideRecord(1000, 1000)),
	} {
		for _, given := range everyFormat {
			if refused := countFlags(formatter(t, given).Format(tag, chunk))[tooWide]; refused > 0 {
				t.Errorf("%s, %v: got %d dead letters, want none", name, given, refused)
			}
		}
	}
}

func TestTheAllowanceDependsOnlyOnTheChunk(t *testing.T) {
	// The second record's wide field is replaced by a later one, so only the work of writing it is outsize.
	wide := wideRecord(2000, 200)
	replaced := wide[:len(wide)-1] + `,"` + strings.Repeat("k", 2000) + `":1}`
	drain := bytes.Repeat(rig.Chunk(wideRecord(20_000, 1000)), 8)
	for _, record := range []string{wide, replaced} {
		f, run := formatter(t, keys{"format": "flattened"}), bytes.Repeat(rig.Chunk(record), 5)
		taught := f.Worker()
		equal(t, countFlags(taught.Format("t", run))[tooWide], 0)
		equal(t, countFlags(taught.Format("t", slices.Concat(drain, run)))[tooWide], 13)
		checkSameResult(t, taught, f.WorkerWithoutShapes(), "t", slices.Concat(run, drain, run))
	}
}

func TestAnOutsizeRecordsDeadLetterIsFilteredAndWhole(t *testing.T) {
	wide := wideRecord(100_000, 500)
	fields := wide[:len(wide)-1]
	f := formatter(t, keys{"format": "flattened", "exclude_fields": "pw", "key": "{tag}", "headers": "h=v"})
	got := only(t, f, eventWithMetadata(`{"m":1,"pw":2}`, fields+`,"log":"{\"pw\":3}","event_metadata":4}`))
	equal(t, got.Flags, tooWide)
	equal(t, string(got.Key)+" "+got.headers(), "app.web h=v")
	rest := strings.TrimPrefix(string(got.Value), fields)
	equal(t, rest, `,"log":"{}","log_event_metadata":4,"event_metadata":{"m":1}}`)
}

func TestSplitCannotMultiplyAMessage(t *testing.T) {
	const limit = 100_000
	for _, taken := range []int{0, 50_000, 80_000, 99_000, 99_800} {
		var headers message.Headers
		headers.Add([]byte("h"), make([]byte, taken))
		value := bytes.Repeat([]byte(`"`), 2*limit)
		for _, m := range []message.Message{
			{Value: value, Key: make([]byte, taken)}, {Value: value, Headers: headers, Flags: message.JSON},
		} {
			size := 0
			for _, piece := range shrink.Split(&m, limit) {
				size += piece.Size()
			}
			if size > 4*m.Size() || size == 0 && taken <= limit/2 {
				t.Errorf("with %d bytes of key or headers, the pieces of %d bytes have %d", taken, m.Size(), size)
			}
		}
	}
}
