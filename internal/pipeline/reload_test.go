package pipeline_test

import (
	"cmp"
	"fmt"
	"testing"

	"kafka_go/internal/pipeline"
	"kafka_go/test/rig"
)

// suspended starts an output whose broker is wrong, queues records in it, and stops it for a reload.
func suspended(t *testing.T, given keys, chunks ...[]byte) *output {
	o := start(t, &rig.Cluster{}, keys{"brokers": rig.FreeAddress(t), "shutdown_timeout": "0"}.With(given))
	for _, chunk := range chunks {
		o.flush(chunk)
	}
	o.Suspend()
	o.handedOver = true
	return o
}

func handOver(suspended, started []*output) {
	pipelines := func(outputs []*output) (all []*pipeline.Pipeline) {
		for _, o := range outputs {
			all = append(all, o.Pipeline)
		}
		return all
	}
	pipeline.HandOver(pipelines(suspended), pipelines(started))
}

func TestReloadHandsOverTheQueueAndItsTickets(t *testing.T) {
	inBothModes(t, func(t *testing.T, successorsMode keys) {
		cluster := clusterWith(t, 1, 2, "logs")
		replayed := rig.Numbered(0, 100)
		old := suspended(t, keys{"key_field": "k"}, replayed, rig.Numbered(100, 200))
		next := start(t, cluster, successorsMode.With(keys{"key_field": "k"}))
		handOver([]*output{old}, []*output{next})
		equal(t, next.persist(replayed), pipeline.Safe) // Fluent Bit's own storage gives this chunk again.
		equal(t, next.persist(rig.Numbered(200, 300)), pipeline.Safe)
		next.awaitPending(0)
		equal(t, cluster.Audit(t, "logs", 300), rig.Audit{})
		next.awaitLog("took over 200 records (logs: 200)")
		old.wantNotLogged("not delivered")
	})
}

func TestOnlyTheSuccessorInherits(t *testing.T) {
	for _, c := range []struct {
		name      string
		old, next []keys
		want      string // These are the records that each new output gets, when old output i holds 2^i.
	}{
		{
			"aliases, reordered", []keys{{"forwarder_name": "a"}, {"forwarder_name": "b"}},
			[]keys{{"forwarder_name": "b"}, {"forwarder_name": "a"}}, "[2 1]",
		},
		{"another alias", []keys{{"forwarder_name": "a"}}, []keys{{"forwarder_name": "b"}}, "[0]"},
		{"topics, reordered", []keys{{"topic": "a"}, {"topic": "b"}}, []keys{{"topic": "b"}, {"topic": "a"}}, "[2 1]"},
		{
			"one of two clusters is removed", []keys{{"brokers": "127.0.0.1:1"}, {"brokers": "127.0.0.1:2"}},
			[]keys{{"brokers": "127.0.0.1:2"}}, "[2]",
		},
		{"two could be meant", []keys{{}}, []keys{{}, {}}, "[0 0]"},
		{"another topic and cluster", []keys{{"topic": "a"}}, []keys{{"topic": "b"}}, "[0]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var old, next []*output
			total := int64(0)
			for i, given := range c.old {
				old = append(old, suspended(t, given, rig.Numbered(0, 1<<i)))
				total += 1 << i
			}
			for _, given := range c.next {
				unreachable := keys{"brokers": rig.FreeAddress(t), "shutdown_timeout": "0"}
				next = append(next, start(t, &rig.Cluster{}, unreachable.With(given)))
			}
			handOver(old, next)
			var got []int64
			for _, o := range next {
				got = append(got, o.Status().Buffer.Records)
				total -= o.Status().Buffer.Records
			}
			equal(t, fmt.Sprint(got), c.want)
			warning := fmt.Sprintf("1 records (%s: 1) are not delivered", cmp.Or(c.old[0]["topic"], "logs"))
			if total > 0 {
				old[0].wantLogged(warning)
			} else {
				old[0].wantNotLogged(warning)
			}
		})
	}
}
