package format_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"kafka_go/format"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
	"kafka_go/test/telemetry"
	"kafka_go/test/workload"
)

// twinMaker makes a record twice: as msgpack, and through pdata as the LogRecord that it should become. One stream of
// chance decides its structure, so that shapes repeat, and another its scalars.
type twinMaker struct{ structure, scalars *rand.Rand }

// text has the sizes at which a length takes another byte, and now and then a byte that is not UTF-8.
func (g twinMaker) text(random *rand.Rand) (raw, repaired string) {
	sizes := []int{0, 1, 7, 15, 16, 17, 33, 48, 100 + random.IntN(40), 255, 256, 16_370 + random.IntN(20)}
	text := []byte(strings.Repeat("-", sizes[random.IntN(1+random.IntN(len(sizes)))]))
	if len(text) > 0 && random.IntN(3) == 0 {
		text[random.IntN(len(text))] = "\xff\xc3\"\x00"[random.IntN(4)]
	}
	if random.IntN(8) == 0 {
		text = append(text, "é🙂"...)
	}
	return string(text), string([]rune(string(text)))
}

func (g twinMaker) scalar(dst []byte, want pcommon.Value) []byte {
	switch random := g.scalars; random.IntN(8) {
	case 0:
		want.SetInt(int64(random.Uint64()) >> random.IntN(64))
		return msgp.AppendInt64(dst, want.Int())
	case 1:
		want.SetInt(random.Int64() >> random.IntN(64))
		return msgp.AppendUint64(dst, uint64(want.Int()))
	case 2:
		want.SetDouble([]float64{0, 0.1, math.Inf(-1), math.NaN(), random.NormFloat64()}[random.IntN(5)])
		return msgp.AppendFloat64(dst, want.Double())
	case 3:
		want.SetBool(random.IntN(2) == 0)
		return msgp.AppendBool(dst, want.Bool())
	case 4:
		raw, _ := g.text(random)
		want.SetEmptyBytes().FromRaw([]byte(raw))
		return msgp.AppendBytes(dst, []byte(raw))
	case 5:
		return msgp.AppendNil(dst)
	default:
		raw, repaired := g.text(random)
		want.SetStr(repaired)
		return msgp.AppendString(dst, raw)
	}
}

func (g twinMaker) value(dst []byte, want pcommon.Value, depth int) []byte {
	switch kind := g.structure.IntN(6); {
	case kind == 0 && depth < 4:
		count := g.structure.IntN(2 + 180>>(2*depth))
		return g.entries(msgp.AppendMapHeader(dst, uint32(count)), want.SetEmptyMap(), count, depth)
	case kind == 1 && depth < 4:
		count, items := g.structure.IntN(4), want.SetEmptySlice()
		dst = msgp.AppendArrayHeader(dst, uint32(count))
		for range count {
			dst = g.value(dst, items.AppendEmpty(), depth+1)
		}
		return dst
	default:
		return g.scalar(dst, want)
	}
}

func (g twinMaker) entries(dst []byte, want pcommon.Map, count, depth int) []byte {
	for range count {
		raw := fmt.Sprint("key", g.structure.IntN(60))
		key := raw
		if g.structure.IntN(8) == 0 {
			raw, key = g.text(g.structure)
		}
		want.RemoveIf(func(earlier string, _ pcommon.Value) bool { return earlier == key })
		dst = g.value(msgp.AppendString(dst, raw), want.PutEmpty(key), depth+1)
	}
	return dst
}

func (g twinMaker) record(want plog.LogRecord) []byte {
	want.SetTimestamp(pcommon.NewTimestampFromTime(rig.EventTime))
	count := g.structure.IntN(8)
	dst := g.entries(msgp.AppendMapHeader(event(""), uint32(count+1)), want.Attributes(), count, 0)
	return g.value(msgp.AppendString(dst, "log"), want.Body(), 1)
}

func TestLogRecordsAgreeWithPdata(t *testing.T) {
	for _, encoding := range bothEncodings {
		w, shaped := formatter(t, encoding).Worker(), 0
		for seed := range uint64(60) {
			want, random := plog.NewLogs(), rand.New(rand.NewPCG(seed, 1))
			records := want.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
			var chunk []byte
			for range 12 {
				structure := rand.New(rand.NewPCG(seed, random.Uint64N(2)))
				chunk = append(chunk, twinMaker{structure, random}.record(records.AppendEmpty())...)
			}
			var got telemetry.Records
			for _, m := range messages(w.Format(fmt.Sprint(seed), chunk)) {
				got = append(got, telemetry.LogRecords(logsOf(t, m))...)
			}
			if difference := rig.Difference(got.String(), telemetry.LogRecords(want).String()); difference != "" {
				t.Fatalf("with seed %d and %v: %s", seed, encoding, difference)
			}
			shaped += w.Shaped(fmt.Sprint(seed), chunk)
		}
		between(t, shaped, 100, 60*12)
	}
}

var otlpSettings = []keys{
	asProto, {"format": "otlp_json", "max_message_bytes": "1500", "otlp_partition_by": "trace_id"},
	asProto.With(keys{"exclude_fields": "a.*,**.ns", "replace_dots": "on", "otlp_partition_by": "resource"}),
	asProto.With(keys{"include_fields": "log,a,k", "key": "{k.ns}", "headers_key": "h", "max_message_bytes": "600"}),
}

// checkLogRequests checks that every record of a chunk is in a message, and that the Collector takes each request.
func checkLogRequests(t *testing.T, f *format.Formatter, w format.Worker, chunk []byte) {
	t.Helper()
	checkSameResult(t, w, f.WorkerWithoutShapes(), "tag", chunk)
	result, records := w.Format("tag", chunk), 0
	rig.Check(t, result.Retry)
	for _, m := range messages(result) {
		records += m.Count()
		if m.Flags&message.TooWide != 0 {
			continue
		}
		logs := logsOf(t, m)
		if text, _ := new(plog.JSONMarshaler).MarshalLogs(logs); !utf8.Valid(text) {
			t.Errorf("got %q, want valid UTF-8", text)
		}
		eachLogRecord(logs, func(resource plog.ResourceLogs, _ plog.ScopeLogs, r plog.LogRecord) {
			equal(t, len(r.Attributes().AsRaw()), r.Attributes().Len()) // No key repeats.
			equal(t, len(resource.Resource().Attributes().AsRaw()), resource.Resource().Attributes().Len())
		})
	}
	equal(t, records, format.Count(chunk))
}

func TestOddAndDamagedChunksGiveValidRequests(t *testing.T) {
	for _, given := range otlpSettings {
		f := formatter(t, given)
		for seed := range uint64(10) {
			w, random := f.Worker(), rand.New(rand.NewPCG(seed, 9))
			withPods := bytes.ReplaceAll(familyChunk(seed, random), []byte("\xa1k"), []byte("\xaakubernetes"))
			damaged := telemetry.LogsChunk(telemetry.NewSource(seed).Logs(5))
			for range 3 {
				damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			}
			for _, chunk := range [][]byte{familyChunk(seed, random), withPods, damaged} {
				if checkLogRequests(t, f, w, chunk); t.Failed() {
					t.Fatalf("with seed %d and %v", seed, given)
				}
			}
		}
	}
}

func FuzzLogRequests(f *testing.F) {
	f.Add([]byte(mixedChunk))
	f.Add(rig.Chunk(richRecord, richRecord, richRecord))
	f.Add(workload.New(1, workload.Kubernetes).ChunkInGroup(0, 3))
	f.Add(telemetry.LogsChunk(telemetry.NewSource(1).Logs(1)))
	var formatters []*format.Formatter
	for _, given := range otlpSettings {
		formatters = append(formatters, formatter(f, given))
	}
	f.Fuzz(func(t *testing.T, chunk []byte) {
		for _, formatter := range formatters {
			checkLogRequests(t, formatter, formatter.Worker(), chunk)
		}
	})
}

func TestNothingIsAllocatedPerLogRecord(t *testing.T) {
	const records = 2000
	for name, chunk := range map[string][]byte{
		"Kubernetes": workload.New(1, workload.Kubernetes).Chunk(0, records),
		"metadata":   workload.New(1, workload.PlainLine).ChunkWithMetadata(0, records),
		"from OTLP":  workload.New(1, workload.NestedJSON).ChunkFromOTLP(0, records),
	} {
		f := formatter(t, asProto.With(keys{"exclude_fields": "**.annotations", "key": "{k8s.pod.name}"})).Worker()
		if allocations := testing.AllocsPerRun(3, func() { f.Format("tag", chunk) }); allocations > records/10 {
			t.Errorf("%s: %.0f allocations for %d records", name, allocations, records)
		}
	}
}
