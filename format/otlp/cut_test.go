package otlp_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"kafka_go/format/otlp"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
	"kafka_go/test/telemetry"
)

var encodings = []otlp.Encoding{otlp.Proto, otlp.JSON}

// requestOf makes up a protobuf request.
func requestOf(t testing.TB, s otlp.Signal, seed uint64, size int) (request []byte) {
	var err error
	switch source := telemetry.NewSource(seed); s {
	case otlp.Logs:
		request, err = new(plog.ProtoMarshaler).MarshalLogs(source.Logs(size))
	case otlp.Metrics:
		request, err = new(pmetric.ProtoMarshaler).MarshalMetrics(source.Metrics(size))
	default:
		request, err = new(ptrace.ProtoMarshaler).MarshalTraces(source.Traces(size))
	}
	rig.Check(t, err)
	return request
}

// asRead returns a request as a consumer would have it, with only its header to go by.
func asRead(s otlp.Signal, value []byte) message.Message {
	return message.Message{Value: value, Headers: message.Headers{}.With(otlp.SignalHeader, s.HeaderValue())}
}

func recordsIn(t *testing.T, messages ...message.Message) (all telemetry.Records) {
	t.Helper()
	for _, m := range messages {
		records, err := telemetry.Decode(otlp.SignalOf(&m), otlp.EncodingOf(&m), m.Value)
		rig.Check(t, err)
		if len(records) != m.Records {
			t.Fatalf("got %d records in a message that counts %d", len(records), m.Records)
		}
		all = append(all, records...)
	}
	return all
}

func sameRecords(t *testing.T, got, want telemetry.Records) {
	t.Helper()
	if difference := rig.Difference(got.String(), want.String()); difference != "" {
		t.Fatal(difference)
	}
}

// eachRequest runs a test with a few requests of each signal and encoding, and the records that each should have.
func eachRequest(t *testing.T, test func(t *testing.T, m message.Message, want telemetry.Records, r *rand.Rand)) {
	for _, s := range otlp.Signals {
		for _, e := range encodings {
			for seed := range uint64(5) {
				t.Run(fmt.Sprint(s, " encoding ", e, " seed ", seed), func(t *testing.T) {
					request := requestOf(t, s, seed, 1+int(seed))
					want, err := telemetry.Decode(s, otlp.Proto, request)
					rig.Check(t, err)
					whole, err := otlp.Fit(s, e, request, 1<<30)
					rig.Check(t, err)
					m := asRead(s, whole[0].Value)
					if !otlp.Recognize(&m) || m.Flags != otlp.Flags(s, e) || m.Records != whole[0].Records {
						t.Fatalf("got flags %d and %d records, want %d and %d",
							m.Flags, m.Records, otlp.Flags(s, e), whole[0].Records)
					}
					test(t, m, want, rand.New(rand.NewPCG(seed, 0)))
				})
			}
		}
	}
}

func TestCuttingKeepsEveryRecordInOrder(t *testing.T) {
	eachRequest(t, func(t *testing.T, m message.Message, want telemetry.Records, random *rand.Rand) {
		for _, limit := range []int{0, 300 + random.IntN(3000), m.Size() - 1, m.Size()} {
			pieces, err := otlp.Cut(&m, limit)
			rig.Check(t, err)
			sameRecords(t, recordsIn(t, pieces...), want)
			for _, piece := range pieces {
				if piece.Size() > limit && piece.Records > 1 {
					t.Fatalf("got %d records in %d bytes, want 1 or at most %d", piece.Records, piece.Size(), limit)
				}
			}
			if limit >= m.Size()-1 && len(pieces) > 4 {
				t.Errorf("got %d pieces of a request that all but fits, want a few", len(pieces))
			}
		}
	})
}

func TestNarrowingLeavesJustTheStretches(t *testing.T) {
	eachRequest(t, func(t *testing.T, m message.Message, want telemetry.Records, random *rand.Rand) {
		first := random.IntN(m.Records)
		middle := otlp.Stretch{First: first, Count: 1 + random.IntN(m.Records-first)}
		parts := otlp.Narrow(&m, []otlp.Stretch{middle, {First: m.Records - 1, Count: 1}})
		sameRecords(t, recordsIn(t, parts[0]), want[first:][:middle.Count])
		sameRecords(t, recordsIn(t, parts[1]), want[len(want)-1:])
	})
}

func TestEachRecordAsJSON(t *testing.T) {
	eachRequest(t, func(t *testing.T, m message.Message, want telemetry.Records, _ *rand.Rand) {
		var lines []message.Message
		rig.Check(t, otlp.RecordsAsJSON(&m, func(request []byte) error {
			flags := otlp.Flags(otlp.SignalOf(&m), otlp.JSON)
			lines = append(lines, message.Message{Value: request, Flags: flags, Records: 1})
			return nil
		}))
		sameRecords(t, recordsIn(t, lines...), want)
	})
}

func TestALargeResourceIsNotRepeatedWithoutEnd(t *testing.T) {
	logs := plog.NewLogs()
	for _, size := range []int{200_000, 10} {
		resource := logs.ResourceLogs().AppendEmpty()
		resource.Resource().Attributes().PutStr("a", strings.Repeat("x", size))
		records := resource.ScopeLogs().AppendEmpty().LogRecords()
		for range 1000 {
			records.AppendEmpty().Body().SetStr("a")
		}
	}
	request, err := new(plog.ProtoMarshaler).MarshalLogs(logs)
	rig.Check(t, err)
	for _, e := range encodings {
		pieces, err := otlp.Fit(otlp.Logs, e, request, 100_000)
		rig.Check(t, err)
		size, fitting := 0, 0
		for _, piece := range pieces {
			size += len(piece.Value)
			if len(piece.Value) <= 100_000 {
				fitting += piece.Records
			}
		}
		if size > 20<<20 || fitting != 1000 {
			t.Errorf("got %d bytes and %d records that fit, want under 20 MiB and the 1000 of the small resource",
				size, fitting)
		}
	}
}

func TestOnlyARequestIsRecognized(t *testing.T) {
	for _, m := range []message.Message{
		asRead(otlp.Logs, nil), asRead(otlp.Logs, []byte(`{"log":"x"}`)), asRead(otlp.Spans, []byte("\x0a\x05cut")),
		{Value: requestOf(t, otlp.Logs, 1, 1)},
	} {
		if otlp.Recognize(&m) {
			t.Errorf("got %q taken for a request, want it left alone", m.Value)
		}
	}
}

// FuzzCut stands for a dead letter that was edited, or that another producer wrote.
func FuzzCut(f *testing.F) {
	for _, s := range otlp.Signals {
		for _, e := range encodings {
			pieces, err := otlp.Fit(s, e, requestOf(f, s, 1, 2), 1500)
			rig.Check(f, err)
			f.Add(pieces[0].Value, uint16(400))
		}
	}
	f.Fuzz(func(t *testing.T, value []byte, limit uint16) {
		for _, s := range otlp.Signals {
			m := asRead(s, value)
			if !otlp.Recognize(&m) {
				continue
			}
			pieces, err := otlp.Cut(&m, int(limit))
			rig.Check(t, err)
			for _, piece := range append(pieces, otlp.Narrow(&m, []otlp.Stretch{{Count: 1}})...) {
				if again := asRead(s, piece.Value); !otlp.Recognize(&again) || again.Records != piece.Records {
					t.Fatalf("got %d records in %q, want %d", again.Records, piece.Value, piece.Records)
				}
			}
		}
	})
}
