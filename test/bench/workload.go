package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"kafka_go/internal/events"
)

// workload is generated input: messages for the forward input, sent in rounds.
type workload struct {
	name    string
	records int // in one run
	perSend int
	tags    int
	// pace, if set, is the pause after each round of all the tags, so that chunks stay small.
	pace     time.Duration
	generate func(r *rand.Rand, tag, n int) string

	sends []send
}

type send struct {
	tag   string
	chunk []byte
}

// distinctBytes is how much input is generated before it repeats: far more than a batch or a cache holds.
const distinctBytes = 48 << 20

func (w *workload) prepare(seed uint64) {
	r, at := rand.New(rand.NewPCG(seed, 0)), time.Now()
	for n, size := 0, 0; n < w.records && (size < distinctBytes || len(w.sends)%w.tags != 0); {
		tag := len(w.sends) % w.tags
		next := send{tag: fmt.Sprintf("kube.app-%d", tag)}
		for range w.perSend {
			at = at.Add(time.Duration(r.IntN(2000)) * time.Microsecond)
			var ok bool
			if next.chunk, ok = events.AppendJSON(next.chunk, at, []byte(w.generate(r, tag, n))); !ok {
				panic(w.name + " generated bad JSON")
			}
			n++
		}
		w.sends, size = append(w.sends, next), size+len(next.chunk)
	}
}

var words = strings.Fields(`request completed failed user session cache miss hit upstream timeout connection pool database query
	order payment cart checkout retry scheduled worker started stopped received sent token refresh invalid accepted the for with from after`)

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
		pick(r, "GET", "GET", "POST", "PUT"), pick(r, words...), r.IntN(1e5), pick(r, "200", "200", "200", "404", "500"), r.IntN(9000), sentence(r, words, 60+r.IntN(100)))
}

func plainLine(r *rand.Rand, _, _ int) string { return `{"log":"` + line(r) + `"}` }

const pods = 50

// kubernetes is a CRI line with the kubernetes filter's metadata. Each tag is one pod, as under tail.
func kubernetes(r *rand.Rand, pod, _ int) string {
	id := rand.New(rand.NewPCG(uint64(pod), 1))
	return fmt.Sprintf(`{"time":"2026-06-09T17:%02d:%02d.%09dZ","stream":"stdout","_p":"F","log":"%s","kubernetes":{"pod_name":"app-%d-%08x",`+
		`"namespace_name":"team-%d","pod_id":"%08x-7c1d-4e5f-9a2b-%012x","labels":{"app.kubernetes.io/name":"app-%[5]d","pod-template-hash":"%08[10]x","tier":"backend"},`+
		`"annotations":{"prometheus.io/scrape":"true","prometheus.io/port":"9090"},"host":"ip-10-0-3-17.eu-west-1.compute.internal","container_name":"app",`+
		`"docker_id":"%016x%016x%016x%016x","container_image":"registry.example.com/team/app-%[5]d:1.42.0"}}`,
		r.IntN(60), r.IntN(60), r.IntN(1e9), line(r), pod, id.Uint32(), pod%pods, id.Uint32(), id.Uint64()>>16, id.Uint32(), id.Uint64(), id.Uint64(), id.Uint64(), id.Uint64())
}

// mixedPods puts all pods under one tag, as an aggregator may see them, so that no metadata repeats in a row.
func mixedPods(r *rand.Rand, _, n int) string { return kubernetes(r, n%pods, n) }

func nestedJSON(r *rand.Rand, _, _ int) string {
	return fmt.Sprintf(`{"level":"%s","msg":"%s","trace_id":"%016x%016x","duration_ms":%.3f,`+
		`"http":{"method":"%s","path":"/api/v1/%s","status":%s,"bytes":%d,"headers":{"user-agent":"client/%d.0","accept":"application/json"}},`+
		`"user":{"id":%d,"roles":["%s","member"],"verified":%t},"items":[{"sku":"A-%d","qty":%d},{"sku":"B-%d","qty":1}],"error":null}`,
		pick(r, "info", "info", "info", "warn", "error"), sentence(r, words, 30+r.IntN(50)), r.Uint64(), r.Uint64(), r.Float64()*500,
		pick(r, "GET", "POST"), pick(r, words...), pick(r, "200", "201", "404"), r.IntN(9000), r.IntN(9),
		r.IntN(1e6), pick(r, "admin", "viewer"), r.IntN(2) == 0, r.IntN(1e4), r.IntN(9), r.IntN(1e4))
}

func longLine(size int) func(*rand.Rand, int, int) string {
	return func(r *rand.Rand, _, _ int) string { return `{"log":"` + sentence(r, words, size) + `"}` }
}

var awkwardWords = []string{`\"quoted\"`, `C:\\Temp\\x`, `\n\tat`, `Größe`, `ошибка`, `接続に失敗`, `🙂`, `\u001b[31m`, `{\"a\":\"b\"}`, `naïve`}

func awkwardText(size int) func(*rand.Rand, int, int) string {
	return func(r *rand.Rand, _, _ int) string { return `{"log":"` + sentence(r, awkwardWords, size) + `"}` }
}

func manyKeys(count int) func(*rand.Rand, int, int) string {
	return func(r *rand.Rand, _, _ int) string {
		members := make([]string, count)
		for i := range members {
			if members[i] = fmt.Sprintf(`"%s_%d":%d`, words[i%len(words)], i, r.IntN(1e6)); i%2 == 0 {
				members[i] = fmt.Sprintf(`"%s_%d":"%s"`, words[i%len(words)], i, pick(r, words...))
			}
		}
		return "{" + strings.Join(members, ",") + "}"
	}
}
