package format_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format"
	"kafka_go/format/shape"
	"kafka_go/internal/bytepool"
	"kafka_go/internal/events"
	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

// lookalikes makes records in families. One stream of chance decides a record's structure, and
// another its scalars; both favour the keys and values that some rule treats specially.
type lookalikes struct{ structure, scalars *rand.Rand }

var specialKeys = strings.Fields(`log log message host source sourcetype severityString timestamp @timestamp
	level severity PRIORITY pri log_host log_host_2 event_metadata event_metadata.a event_group
	Level log.level priority usec otlp trace_id severity_number a_b a_b_2
	k k ns pod l h n p a a b a.b a.b_2 k.ns 0 7 "q" é`)

func (g lookalikes) key(dst []byte) []byte {
	switch g.structure.IntN(30) {
	case 0:
		return msgp.AppendInt(dst, 7)
	case 1:
		return append(dst, "\x91\xa1a"...)
	case 2:
		return msgp.AppendString(dst, generator{g.structure}.text())
	default:
		return msgp.AppendString(dst, specialKeys[g.structure.IntN(len(specialKeys))])
	}
}

func (g lookalikes) scalar(dst []byte) []byte {
	switch g.scalars.IntN(8) {
	case 0, 1, 2:
		texts := []string{"node1", "a.b", "_json", "info", "WARN", "3", "", "shop", "bad name", "ERROR x",
			`{"level":"error"}`}
		return msgp.AppendString(dst, texts[g.scalars.IntN(len(texts))])
	case 3:
		return msgp.AppendInt64(dst, []int64{rig.EventTime.UnixMilli(), 3, 30}[g.scalars.IntN(3)])
	case 4:
		return append(dst, []string{"\xc3", "\xc4\x01a", "\xc4\x01\xff", "\xd4\x05a", oneSecond,
			"\xca\x3f\xc0\x00\x00"}[g.scalars.IntN(6)]...)
	default:
		dst, _ = generator{g.scalars}.value(dst, 4)
		return dst
	}
}

func (g lookalikes) value(dst []byte, depth int) []byte {
	kind := g.structure.IntN(8)
	if depth > 0 && g.scalars.IntN(60) == 0 {
		kind = g.scalars.IntN(8) // This one strays from the family.
	}
	if depth == 1 && g.structure.IntN(3) == 0 {
		g.scalars = g.structure // This is the same in the whole family.
	}
	switch {
	case depth == 0 || kind < 3 && depth < 4:
		count := g.structure.IntN(10 >> min(depth, 1))
		dst = msgp.AppendMapHeader(dst, uint32(count))
		for range count {
			dst = g.value(g.key(dst), depth+1)
		}
		return dst
	case kind == 3 && depth < 4:
		count := g.structure.IntN(4)
		dst = msgp.AppendArrayHeader(dst, uint32(count))
		for range count {
			dst = g.value(dst, depth+1)
		}
		return dst
	case kind == 4 && g.structure.IntN(100) == 0:
		return g.scalar(append(dst, strings.Repeat("\x91", 125+g.structure.IntN(4))...))
	default:
		return g.scalar(dst)
	}
}

func familyChunk(seed uint64, random *rand.Rand) (chunk []byte) {
	at, family := rig.EventTime, uint64(0)
	for range 40 {
		if random.IntN(5) == 0 {
			at, family = rig.EventTime.Add(time.Duration(random.IntN(2))*time.Second), random.Uint64N(3)
		}
		if random.IntN(20) == 0 {
			marker := time.Unix(math.MaxUint32-random.Int64N(2), 0) // It opens or closes a group.
			chunk = lookalikes{random, random}.value(events.AppendHeader(chunk, marker), 0)
		}
		chunk = events.AppendHeader(chunk, at)
		if random.IntN(4) == 0 {
			chunk = lookalikes{random, random}.value(chunk[:len(chunk)-1], 0) // This is the event's metadata.
		}
		chunk = lookalikes{rand.New(rand.NewPCG(seed, family)), random}.value(chunk, 0)
	}
	return chunk
}

var shapeSensitive = slices.Concat(everyFormat, []keys{
	nil, bareJSON, {"format": "json"}, {"format": "envelope", "envelope_fields": "n={n},k={k.ns}"},
	{"meta_conflict": "override", "line_key": "level"}, {"include_meta": "off", "meta_source": "{tag[1]}"},
	{"timestamp_key": `"q"`},
	{"format": "flattened", "timestamp_key": "a.b"},
	{"format": "flattened", "include_meta": "off", "exclude_fields": "a.*,level,host"},
	{"include_fields": "k.ns,a[*],log,source.a", "meta_source": "{k.ns||timestamp}", "key": "{a.b}{7}",
		"kafka_timestamp": "event"},
	routed.With(keys{"format": "flattened", "headers": "all={a}"}),
	{"replace_dots": "on", "exclude_fields": "log.level,k.ns"}, {"replace_dots": "on", "format": "flattened"},
	{"severity_key": "k.level,a,event_metadata.level", "key": "{severityString}"},
	{"format": "template", "template": "{severityString} {event_metadata.a} {event_group.k}", "exclude_fields": "**.a"},
})

// checkSameResult compares a chunk's messages, fallbacks and damage with and without shapes.
func checkSameResult(t *testing.T, with, without format.Worker, tag string, chunk []byte) {
	t.Helper()
	got, want := with.Format(tag, chunk), without.Format(tag, chunk)
	gotAll, wantAll := messages(got), messages(want)
	equal(t, fmt.Sprint(len(gotAll), got.Fallbacks, got.Damage, got.Misfits, got.Unplaced),
		fmt.Sprint(len(wantAll), want.Fallbacks, want.Damage, want.Misfits, want.Unplaced))
	if !reflect.DeepEqual(got.Sets, want.Sets) {
		for i := range min(len(gotAll), len(wantAll)) {
			equal(t, gotAll[i].String(), wantAll[i].String())
		}
		t.Error("the sets differ")
	}
}

func TestShapesChangeNoMessage(t *testing.T) {
	for _, given := range shapeSensitive {
		f := formatter(t, given)
		without, shaped, all := f.WorkerWithoutShapes(), 0, 0
		for seed := range uint64(25) {
			with, random := f.Worker(), rand.New(rand.NewPCG(seed, 9))
			for _, tag := range []string{"a.b", "a.c", "a.b"} {
				chunk := familyChunk(seed, random)
				if checkSameResult(t, with, without, tag, chunk); t.Failed() {
					t.Fatalf("%v, seed %d", given, seed)
				}
				if given == nil {
					shaped, all = shaped+with.Shaped(tag, chunk), all+format.Count(chunk)
				}
				end := random.IntN(len(chunk))
				checkSameResult(t, with, without, tag, chunk[:end:end])
			}
		}
		if shaped < all*3/4 {
			t.Errorf("only %d of %d records had a shape, so the test shows little", shaped, all)
		}
	}
}

func TestCommonLogsComeToHaveShapes(t *testing.T) {
	for name, generate := range map[string]workload.Generator{
		"kubernetes": workload.Kubernetes, "mixed pods": workload.MixedPods, "varied": workload.VariedJSON,
		"wide":         workload.ManyKeys(100),
		"runs of pods": func(r *rand.Rand, _, n int) string { return workload.Kubernetes(r, n/7, n) },
	} {
		e, source := formatter(t, nil).Worker(), workload.New(1, generate)
		for range 4 { // Chunks this large show a busy tag, whose shapes are learnt at once.
			e.Format("tag", source.Chunk(0, 500))
		}
		if shaped := e.Shaped("tag", source.Chunk(0, 200)); shaped < 180 {
			t.Errorf("%s: %d of 200 new records have a known shape", name, shaped)
		}
	}
}

func TestRecordsWithMetadataOrAGroupAreEncodedFromTheirShape(t *testing.T) {
	const record = `{"log":"x","k":{"ns":"shop"},"n":1}`
	for name, chunk := range map[string][]byte{
		"metadata": bytes.Repeat(withMetadata(`{"otlp":{"severity_number":9}}`, record), 10),
		"group":    inAGroup(`{"resource":{"a":1}}`, bytes.Repeat(withMetadata(`{}`, record), 10)),
	} {
		for _, kind := range []string{"nested", "flattened", "json"} {
			t.Run(name+" in "+kind, func(t *testing.T) {
				w := formatter(t, keys{"format": kind}).Worker()
				w.Format("tag", chunk)
				equal(t, w.Unindexed("tag", chunk), 10)
			})
		}
	}
}

func TestFlattenedMetadataCollidesWithTheRecordsKeys(t *testing.T) {
	f := formatter(t, keys{"format": "flattened"})
	for record, want := range map[string]string{
		`{"event_metadata.a":1}`:                     `"event_metadata.a":1,"event_metadata.a_2":2}`,
		`{"event_metadata.a":1,"x":{"y":3},"x.y":4}`: `"event_metadata.a":1,"x.y":3,"x.y_2":4,"event_metadata.a_2":2}`,
	} {
		equal(t, string(only(t, f, withMetadata(`{"a":2}`, record)).Value), meta("info")+want)
	}
}

func TestAVeryDeepKeyGivesTheSameMessageWithAShape(t *testing.T) {
	only(t, formatter(t, nil), event("\x81"+strings.Repeat("\x91", 130)+"\x01\x01"))
}

func TestAFullCacheMakesRoomInTheEnd(t *testing.T) {
	e, tag := formatter(t, keys{"format": "raw"}).Worker(), 0
	chunk := bytes.Repeat(rig.Chunk(`{"log":"a","`+strings.Repeat("k", 200_000)+`":1}`), 20)
	learnsNewTag := func() bool {
		tag++
		e.Format(strconv.Itoa(tag), chunk)
		return e.Shaped(strconv.Itoa(tag), chunk) > 0
	}
	for learnsNewTag() && tag < 100 {
	}
	filledAt := tag
	for !learnsNewTag() && tag < 200 {
	}
	if filledAt < 10 || filledAt > 30 || tag < filledAt+10 || tag == 200 {
		t.Errorf("it was full at tag %d, and learnt again at tag %d", filledAt, tag)
	}
}

func liveHeap() int {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return int(memory.HeapAlloc)
}

func TestShapesTakeBoundedMemory(t *testing.T) {
	padding := rig.Chunk(`{"log":"` + strings.Repeat("x", 1<<20) + `"}`)
	for _, tags := range []int{1, 1000} {
		e, source, most := formatter(t, keys{"format": "flattened"}).Worker(), workload.New(1, workload.UniqueKeys), 0
		before := liveHeap()
		for i := range 250 {
			chunk := source.Chunk(0, 40)
			bytepool.Put(e.Format("padding", padding).Sets[0].Data) // This adds to the budget for learning.
			if e.Format(strconv.Itoa(i%tags), chunk); i%10 == 0 {
				most = max(most, liveHeap()-before)
			}
		}
		if most > shape.MaxCacheSize*3/2 {
			t.Errorf("%d tags: the encoder came to hold %d bytes", tags, most)
		}
		runtime.KeepAlive(e)
	}
}
