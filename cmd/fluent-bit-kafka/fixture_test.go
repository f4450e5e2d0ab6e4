package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/internal/logs"
	"kafka_go/internal/pipeline"
	"kafka_go/internal/settings"
	"kafka_go/test/rig"
)

type keys = rig.Keys

// fixture is an embedded cluster, and the settings of an output that sends to it.
type fixture struct {
	*rig.Cluster
	t    *testing.T
	keys keys
}

// newFixture makes topics of one partition.
func newFixture(t *testing.T, given keys, topics ...string) *fixture {
	t.Parallel()
	cluster := rig.StartFake(t, 2, kfake.SeedTopics(1, topics...))
	return &fixture{cluster, t, keys{
		"brokers": cluster.Brokers(), "topic": "logs", "backoff_init": "5ms", "backoff_max": "100ms",
		"check_on_start": "off", "auto_create_topics": "off", "wait_for_delivery": "off",
	}.With(given)}
}

// with returns the same cluster under other settings.
func (f *fixture) with(more keys) *fixture { return &fixture{f.Cluster, f.t, f.keys.With(more)} }

// start runs the output in this process.
func (f *fixture) start() (output *pipeline.Pipeline, stop func()) {
	f.t.Helper()
	s, err := settings.Load(settings.Section{Get: func(key string) string { return f.keys[key] }, Name: "kafka_go.0"})
	rig.Check(f.t, err)
	output, err = pipeline.Start(s, logs.New(logs.Error, func(logs.Level, string) {}))
	rig.Check(f.t, err)
	stop = sync.OnceFunc(output.Close)
	f.t.Cleanup(stop)
	return output, stop
}

// flush waits until the output has taken a chunk, and has only so many records left.
func (f *fixture) flush(output *pipeline.Pipeline, chunk []byte, left int64) {
	f.t.Helper()
	rig.Eventually(f.t, "the chunk to be taken", func() bool {
		return output.Begin("app.web", chunk).Verdict() == pipeline.Safe
	})
	rig.WaitFor(f.t, fmt.Sprint("a backlog of ", left), func() (int64, bool) {
		records := output.Status().Buffer.Records
		return records, records <= left
	})
}

// ship runs the output until it has settled a chunk.
func (f *fixture) ship(chunk []byte) {
	f.t.Helper()
	output, stop := f.start()
	defer stop()
	f.flush(output, chunk, 0)
}

// write sends records as another producer would.
func (f *fixture) write(records ...*kgo.Record) {
	f.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(f.Fake.ListenAddrs()...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()))
	rig.Check(f.t, err)
	defer client.Close()
	rig.Check(f.t, client.ProduceSync(f.t.Context(), records...).FirstErr())
}

func record(topic, value string, headers ...string) *kgo.Record {
	r := &kgo.Record{Topic: topic, Value: []byte(value)}
	for pair := range slices.Chunk(headers, 2) {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: pair[0], Value: []byte(pair[1])})
	}
	return r
}

// letters returns numbered dead letters in the topic dead.
func letters(meantFor string, first, end int) (records []*kgo.Record) {
	for n := first; n < end; n++ {
		records = append(records, record("dead", rig.NumberedLine(n), "dead_letter.topic", meantFor))
	}
	return records
}

// refuse has a topic refuse every batch that holds a text.
func (f *fixture) refuse(topic, text string) *kfake.FaultHandle {
	return f.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: kerr.InvalidRecord, Count: -1,
		When: func(request kmsg.Request) bool {
			produce, _ := request.(*kmsg.ProduceRequest)
			return slices.ContainsFunc(produce.Topics, func(t kmsg.ProduceRequestTopic) bool {
				return t.Topic == topic && bytes.Contains(t.Partitions[0].Records, []byte(text))
			})
		},
	})
}

// run runs a command with the output's settings, and returns all that it printed, with its spaces squeezed.
func (f *fixture) run(command string, wantCode int, wanted ...string) string {
	f.t.Helper()
	printed, code := f.runIn(f.t.Context(), command)
	if code != wantCode {
		f.t.Fatalf("%s: got exit %d, want %d:\n%s", command, code, wantCode, printed)
	}
	for _, want := range wanted {
		wantText(f.t, printed, want)
	}
	return printed
}

func (f *fixture) runIn(ctx context.Context, command string) (printed string, code int) {
	var out sharedText
	code = run(append(strings.Fields(command), f.keys.Flags()...), &console{ctx, strings.NewReader(""), &out, &out})
	return strings.Join(strings.Fields(out.String()), " "), code
}

// sharedText may be read while a command writes it.
type sharedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *sharedText) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(b)
}

func (s *sharedText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// shown is a line of read --json.
type shown struct {
	Topic  string
	Pieces int
	Value  json.RawMessage
}

func (f *fixture) read(flags ...string) (lines []shown) {
	f.t.Helper()
	out, notes, code := invoke(f.t, "", slices.Concat([]string{"read", "--json"}, flags, f.keys.Flags())...)
	wantExit(f.t, code, 0, notes)
	for line := range strings.Lines(out) {
		var s shown
		rig.Check(f.t, json.Unmarshal([]byte(line), &s))
		lines = append(lines, s)
	}
	return lines
}

func (f *fixture) wantEachOnce(topic string, count int) {
	f.t.Helper()
	wantEqual(f.t, f.Audit(f.t, topic, count).InAnyOrder(), rig.Audit{})
}

func wantEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("\n got %.2000v\nwant %.2000v", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func headersOf(r *kgo.Record) string {
	var pairs []string
	for _, header := range r.Headers {
		pairs = append(pairs, header.Key+"="+string(header.Value))
	}
	return strings.Join(pairs, " ")
}
