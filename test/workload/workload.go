// Package workload generates log records for benchmarks.
package workload

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"kafka_go/internal/events"
)

// Generator makes record n of a tag, as JSON.
type Generator func(r *rand.Rand, tag, n int) string

// Source is a seeded stream of records.
type Source struct {
	random   *rand.Rand
	generate Generator
	at       time.Time
	made     int
}

// New starts a stream.
func New(seed uint64, generate Generator) *Source {
	return &Source{random: rand.New(rand.NewPCG(seed, 0)), generate: generate, at: time.Now()}
}

// Chunk returns the next records.
func (s *Source) Chunk(tag, records int) (chunk []byte) {
	for range records {
		s.at = s.at.Add(time.Duration(s.random.IntN(2000)) * time.Microsecond)
		longer, ok := events.AppendJSON(chunk, s.at, []byte(s.generate(s.random, tag, s.made)))
		if !ok {
			panic("a generator made bad JSON")
		}
		chunk = longer
		s.made++
	}
	return chunk
}

// Routed holds settings for Kubernetes records: a templated topic, a key, two headers and a field filter.
var Routed = map[string]string{
	"topic": "logs-{kubernetes.namespace_name}", "fallback_topic": "logs", "key_field": "kubernetes.pod_name",
	"headers":        "cluster=prod,container={kubernetes.container_name}",
	"exclude_fields": "kubernetes.annotations,kubernetes.docker_id",
}

var words = strings.Fields(`request completed failed user session cache miss hit upstream timeout connection pool
	database query order payment cart checkout retry scheduled worker started stopped received sent token refresh
	invalid accepted the for with from after`)

func pick(r *rand.Rand, from ...string) string { return from[r.IntN(len(from))] }

func sentence(r *rand.Rand, vocabulary []string, size int) string {
	var text strings.Builder
	for text.Len() < size {
		if r.IntN(6) == 0 {
			fmt.Fprintf(&text, "id=%d ", r.IntN(1e6))
		} else {
			text.WriteString(pick(r, vocabulary...) + " ")
		}
	}
	return text.String()
}

func line(r *rand.Rand) string {
	return fmt.Sprintf(`10.%d.%d.%d - - \"%s /api/v1/%s/%d HTTP/1.1\" %s %d %s`, r.IntN(4), r.IntN(256), r.IntN(256),
		pick(r, "GET", "GET", "POST", "PUT"), pick(r, words...), r.IntN(1e5),
		pick(r, "200", "200", "200", "404", "500"), r.IntN(9000), sentence(r, words, 60+r.IntN(100)))
}

// PlainLine is a line from tail with no parser.
func PlainLine(r *rand.Rand, _, _ int) string { return `{"log":"` + line(r) + `"}` }

// Pods is how many pods, and namespaces, there are.
const Pods = 50

// Kubernetes is a CRI line with the kubernetes filter's metadata. Each tag is one pod, as under tail.
func Kubernetes(r *rand.Rand, pod, _ int) string {
	id := rand.New(rand.NewPCG(uint64(pod), 1))
	return fmt.Sprintf(`{"time":"2026-06-09T17:%02d:%02d.%09dZ","stream":"stdout","_p":"F","log":"%s",`+
		`"kubernetes":{"pod_name":"app-%d-%08x",`+
		`"namespace_name":"team-%d","pod_id":"%08x-7c1d-4e5f-9a2b-%012x",`+
		`"labels":{"app.kubernetes.io/name":"app-%[5]d","pod-template-hash":"%08[10]x","tier":"backend"},`+
		`"annotations":{"prometheus.io/scrape":"true","prometheus.io/port":"9090"},`+
		`"host":"ip-10-0-3-17.eu-west-1.compute.internal","container_name":"app",`+
		`"docker_id":"%016x%016x%016x%016x",`+
		`"container_image":"registry.example.com/team/app-%[5]d:1.42.0"}}`,
		r.IntN(60), r.IntN(60), r.IntN(1e9), line(r), pod, id.Uint32(), pod%Pods, id.Uint32(), id.Uint64()>>16,
		id.Uint32(), id.Uint64(), id.Uint64(), id.Uint64(), id.Uint64())
}

// MixedPods puts all pods under one tag, as an aggregator may see them, so that no metadata repeats in a row.
func MixedPods(r *rand.Rand, _, n int) string { return Kubernetes(r, n%Pods, n) }

// NestedJSON is an application's structured log.
func NestedJSON(r *rand.Rand, _, _ int) string {
	return fmt.Sprintf(`{"level":"%s","msg":"%s","trace_id":"%016x%016x","duration_ms":%.3f,`+
		`"http":{"method":"%s","path":"/api/v1/%s","status":%s,"bytes":%d,`+
		`"headers":{"user-agent":"client/%d.0","accept":"application/json"}},`+
		`"user":{"id":%d,"roles":["%s","member"],"verified":%t},`+
		`"items":[{"sku":"A-%d","qty":%d},{"sku":"B-%d","qty":1}],"error":null}`,
		pick(r, "info", "info", "info", "warn", "error"), sentence(r, words, 30+r.IntN(50)), r.Uint64(), r.Uint64(),
		r.Float64()*500,
		pick(r, "GET", "POST"), pick(r, words...), pick(r, "200", "201", "404"), r.IntN(9000), r.IntN(9),
		r.IntN(1e6), pick(r, "admin", "viewer"), r.IntN(2) == 0, r.IntN(1e4), r.IntN(9), r.IntN(1e4))
}

// VariedJSON is a service's mixed events: 24 kinds, some rare, with optional fields and lists of any length.
func VariedJSON(r *rand.Rand, _, _ int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `{"level":"%s","ts":%.6f,"caller":"%s.go:%d","msg":"%s"`,
		pick(r, "info", "info", "DEBUG", "warn"), 1.78e9+r.Float64()*1e5, pick(r, words...), r.IntN(900),
		sentence(r, words, 20+r.IntN(40)))
	kind := rand.New(rand.NewPCG(r.Uint64N(1+r.Uint64N(24)), 2))
	for i := range 2 + kind.IntN(8) {
		name, is := fmt.Sprint(pick(kind, words...), "_", words[i]), kind.IntN(12)
		switch {
		case is < 4 || is == 4 && r.IntN(2) == 0:
			fmt.Fprintf(&text, `,"%s":"%s-%x"`, name, pick(r, words...), r.Uint32())
		case is == 4:
		case is < 9:
			fmt.Fprintf(&text, `,"%s":%d`, name, r.IntN(1<<r.IntN(34)))
		case is < 11:
			fmt.Fprintf(&text, `,"%s":{"id":%d,"state":"%s","took":%g}`, name, r.IntN(1e6), pick(r, words...),
				r.Float64())
		default:
			fmt.Fprintf(&text, `,"%s":["%s"]`, name, strings.Join(words[:1+r.IntN(4)], `","`))
		}
	}
	return text.String() + "}"
}

// MergedJSON is VariedJSON with a pod's metadata, as the kubernetes filter's Merge_Log gives.
func MergedJSON(r *rand.Rand, pod, n int) string {
	_, metadata, _ := strings.Cut(Kubernetes(r, pod, n), `,"kubernetes":`)
	return strings.TrimSuffix(VariedJSON(r, pod, n), "}") + `,"kubernetes":` + metadata
}

// UniqueKeys is NestedJSON with ids for some keys, so that no two records have the same ones.
func UniqueKeys(r *rand.Rand, _, _ int) string {
	return fmt.Sprintf(`%s,"stock":{"sku-%d":%d,"sku-%d":%d}}`, strings.TrimSuffix(NestedJSON(r, 0, 0), "}"),
		r.IntN(1e9), r.IntN(99), r.IntN(1e9), r.IntN(99))
}

// LongLine is a line of about this size.
func LongLine(size int) Generator {
	return func(r *rand.Rand, _, _ int) string { return `{"log":"` + sentence(r, words, size) + `"}` }
}

var awkwardWords = []string{
	`\"quoted\"`, `C:\\Temp\\x`, `\n\tat`, `Größe`, `ошибка`, `接続に失敗`, `🙂`, `\u001b[31m`, `{\"a\":\"b\"}`, `naïve`,
}

// AwkwardText is a line full of escapes and non-ASCII.
func AwkwardText(size int) Generator {
	return func(r *rand.Rand, _, _ int) string { return `{"log":"` + sentence(r, awkwardWords, size) + `"}` }
}

// ManyKeys is a flat record with this many keys.
func ManyKeys(count int) Generator {
	return func(r *rand.Rand, _, _ int) string {
		members := make([]string, count)
		for i := range members {
			members[i] = fmt.Sprintf(`"%s_%d":%d`, words[i%len(words)], i, r.IntN(1e6))
			if i%2 == 0 {
				members[i] = fmt.Sprintf(`"%s_%d":"%s"`, words[i%len(words)], i, pick(r, words...))
			}
		}
		return "{" + strings.Join(members, ",") + "}"
	}
}
