package format_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/test/rig"
)

var withoutDots = bareJSON.With(keys{"replace_dots": "on"})

func TestReplaceDots(t *testing.T) {
	const labels = `{"k":{"labels":{"app":"a.b","app.kubernetes.io/name":"c"}}}`
	for _, c := range []struct {
		name         string
		keys         keys
		record, want string
	}{
		{"labels", nil, labels, `{"k":{"labels":{"app":"a.b","app_kubernetes_io/name":"c"}}}`},
		{"in arrays", nil, `{"a.b":[[{"c.d":1}],"e.f"]}`, `{"a_b":[[{"c_d":1}],"e.f"]}`},
		{"a key with no dot keeps its name", nil, `{"a.b":1,"a_b":2,"a_b_2":3}`, `{"a_b_3":1,"a_b":2,"a_b_2":3}`},
		{"two with dots", nil, `{"k":{"a.b_c":1,"a_b.c":2,"":3}}`, `{"k":{"a_b_c":1,"a_b_c_2":2,"":3}}`},
		{"a repeated key", nil, `{"a.b":1,"a.b":2}`, `{"a_b":2}`},
		{"flattened keeps its own", keys{"format": "flattened", "include_meta": "off"}, labels,
			`{"k.labels.app":"a.b","k.labels.app_kubernetes_io/name":"c"}`},
		{"filters name keys as they came", keys{"exclude_fields": "db.password"}, `{"db.password":1,"db.user":2}`,
			`{"db_user":2}`},
		{"so does line_key", keys{"format": "raw", "line_key": "a.b"}, `{"a.b":"x"}`, `x`},
	} {
		t.Run(c.name, func(t *testing.T) {
			equal(t, string(only(t, formatter(t, withoutDots.With(c.keys)), rig.Chunk(c.record)).Value), c.want)
		})
	}
}

func TestReplaceDotsCoversTheValueButNoTemplate(t *testing.T) {
	chunk := inAGroup(`{"service.name":"s"}`, withMetadata(`{"http.route":"r"}`, `{"a.b":"c"}`))
	f := formatter(t, keys{"replace_dots": "on", "key": "{a.b}{event_metadata.http.route}{event_group.service.name}"})
	got := only(t, f, chunk)
	equal(t, string(got.Value),
		meta("info")+`"a_b":"c","event_metadata":{"http_route":"r"},"event_group":{"service_name":"s"}}`)
	equal(t, string(got.Key), "crs")

	var text strings.Builder
	f = formatter(t, withoutDots.With(keys{"format": "msgpack"}))
	_, err := msgp.UnmarshalAsJSON(&text, only(t, f, rig.Chunk(`{"a.b":{"c.d":1},"e":2}`)).Value)
	rig.Check(t, err)
	equal(t, text.String(), `{"a_b":{"c_d":1},"e":2}`)
}

func TestARepeatedMapFollowsItsNewName(t *testing.T) {
	f := formatter(t, withoutDots.With(keys{"format": "flattened", "include_meta": "off"})).WorkerWithoutShapes()
	const alone, colliding = `{"a.b":{"c":1}}`, `{"a.b":{"c":1},"a_b":2}`
	equal(t, values(f.Format("tag", rig.Chunk(alone, alone, colliding))),
		`{"a_b.c":1} {"a_b.c":1} {"a_b_2.c":1,"a_b":2}`)
}

func TestReplaceDotsLosesNoField(t *testing.T) {
	random, f := rand.New(rand.NewPCG(1, 2)), formatter(t, withoutDots)
	for range 300 {
		fields := map[string]int{}
		for i := range random.IntN(40) {
			name := "a"
			for range random.IntN(4) {
				name += []string{".", "_", "_2", ".2"}[random.IntN(4)]
			}
			fields[name] = i
		}
		record, err := json.Marshal(map[string]map[string]int{"k": fields})
		rig.Check(t, err)
		var got struct{ K map[string]int }
		value := only(t, f, rig.Chunk(string(record))).Value
		rig.Check(t, json.Unmarshal(value, &got))
		lacks(t, string(value), ".")
		equal(t, len(got.K), len(fields))
		for name, want := range fields {
			if !strings.Contains(name, ".") {
				equal(t, got.K[name], want)
			}
		}
	}
}

// Trying each number in turn for each key would not end on this.
func TestManyKeysThatAllCollide(t *testing.T) {
	const count = 1 << 16
	var members []string
	for i := range count {
		members = append(members, `"`+strings.NewReplacer("0", "_", "1", ".").Replace(fmt.Sprintf("%016b", i))+`":1`)
	}
	got := messages(formatter(t, withoutDots).Format("tag", rig.Chunk("{"+strings.Join(members, ",")+"}")))
	equal(t, strings.Count(string(got[0].Value), ":"), count)
	equal(t, strings.Count(string(got[0].Value), "."), 0)
}
