// Package chaos runs the real Fluent Bit against Apache Kafka under seeded schedules of faults.
package chaos

import (
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafka_go/test/rig"
)

type keys = rig.Keys

// A stream is numbered records with a tag, an output and a topic of its own.
type stream struct {
	name    string
	durable bool
	sent    int
	// mayRepeat marks the records that were on their way when Fluent Bit was killed or, in memory mode, stopped.
	mayRepeat [][2]int
}

type run struct {
	t          *testing.T
	random     *rand.Rand
	cluster    *rig.Cluster
	setup      rig.Setup
	host       *rig.Host
	streams    []*stream
	perStep    int
	partitions int
	lateExists bool
}

const chunkRecords = 2500

// feed sends each stream its next records, and returns when the host has them.
func (r *run) feed() {
	for _, s := range r.streams {
		for range r.perStep / chunkRecords {
			r.host.Send(s.name, rig.Numbered(s.sent, s.sent+chunkRecords))
			s.sent += chunkRecords
		}
	}
	r.host.Ingested()
}

func startHost(t *testing.T, setup rig.Setup) *rig.Host {
	if rig.FluentBit() != "" {
		return rig.StartFluentBit(t, setup).Ready()
	}
	return rig.StartTestHost(t, setup.Outputs...).Ready()
}

// awaitNone waits until no file in dir matches pattern.
func awaitNone(t *testing.T, dir, pattern string) {
	rig.WaitFor(t, "the last of "+pattern+" to go", func() ([]string, bool) {
		files, _ := filepath.Glob(filepath.Join(dir, pattern))
		return files, len(files) == 0
	})
}

// settle waits until Fluent Bit holds no chunk and every topic that exists has no backlog,
// so that nothing sent so far can repeat.
func (r *run) settle() {
	awaitNone(r.t, r.setup.Dir, "storage/*/*.flb")
	for _, s := range r.streams {
		if s.name != "late" || r.lateExists {
			r.cluster.AwaitCount(r.t, s.name, s.sent)
			awaitNone(r.t, r.setup.Dir, s.name+"/*.seg")
		}
	}
}

// interrupt feeds, then does something to Fluent Bit while those records are on their way.
func (r *run) interrupt(kill bool) {
	r.settle()
	var before []int
	for _, s := range r.streams {
		before = append(before, s.sent)
	}
	thaw := func() {}
	if kill && r.random.IntN(2) == 0 {
		thaw = r.cluster.Proxies[r.random.IntN(3)].Freeze()
	}
	r.feed()
	time.Sleep(time.Duration(r.random.IntN(300)) * time.Millisecond)
	for i, s := range r.streams {
		if kill || !s.durable {
			s.mayRepeat = append(s.mayRepeat, [2]int{before[i], s.sent})
		}
	}
	if kill {
		r.host.Kill()
		thaw()
		r.host = startHost(r.t, r.setup)
	} else {
		r.host.Reload()
	}
	r.settle() // Otherwise new records would be accepted before the ones that Fluent Bit replays.
}

// fault runs one step of the schedule, and returns its name.
func (r *run) fault(kind int) string {
	node, proxy := r.cluster.Nodes[r.random.IntN(3)], r.cluster.Proxies[r.random.IntN(3)]
	pause := func(most time.Duration) { time.Sleep(most/4 + time.Duration(r.random.Int64N(int64(most*3/4)))) }
	switch {
	case kind == 0:
		r.feed()
		node.Kill()
		pause(4 * time.Second)
		node.Start()
		node.Ready()
		return "broker killed"
	case kind == 1:
		node.Signal(syscall.SIGSTOP)
		r.feed()
		pause(8 * time.Second)
		node.Signal(syscall.SIGCONT)
		return "broker paused"
	case kind == 2 && r.host.IsReal():
		r.interrupt(true)
		return "Fluent Bit killed"
	case kind == 3 && r.host.IsReal():
		r.interrupt(false)
		return "reload"
	case kind == 4:
		r.feed()
		r.partitions++
		for _, s := range r.streams {
			if s.name != "late" || r.lateExists {
				r.cluster.GrowTopic(r.t, s.name, r.partitions)
			}
		}
		return "partition added"
	case kind == 5:
		proxy.Down()
		r.feed()
		pause(2 * time.Second)
		proxy.Up()
		return "broker unreachable"
	default:
		r.cluster.Each((*rig.Proxy).LoseAcks)
		r.feed()
		for range 5 {
			pause(100 * time.Millisecond)
			r.cluster.Each((*rig.Proxy).Cut)
		}
		return "connections cut"
	}
}

const faultKinds = 7

func TestChaos(t *testing.T) {
	form := os.Getenv("CHAOS")
	if form == "" || rig.ApacheLibs() == "" {
		t.Skip("run make chaos")
	}
	rig.AllowLongWaits() // Three brokers share the machine, and each fault is followed by elections and retries.
	rounds, perStep := 8, 30_000
	if form == "short" {
		rounds, perStep = 1, 5000
	}
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SEED"), "1"), 10, 64)
	rig.Check(t, err)
	r := &run{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), perStep: perStep, partitions: 6,
		streams: []*stream{{name: "disk", durable: true}, {name: "memory"}, {name: "late", durable: true}},
		cluster: rig.StartApache(t, rig.Apache{Nodes: 3, Settings: keys{
			"broker.session.timeout.ms": "4000", "broker.heartbeat.interval.ms": "500",
		}}),
	}
	if rig.FluentBit() == "" {
		t.Log("there is no Fluent Bit, so the test host stands in, with one stream and without its kills and reloads")
		r.streams = r.streams[2:]
	}
	r.setup = rig.Setup{
		Dir: t.TempDir(), Forward: keys{"storage.type": "filesystem"},
		Service: keys{"storage.backlog.mem_limit": "200M"},
	}
	for _, s := range r.streams {
		output := keys{
			"alias": s.name, "match": s.name, "brokers": r.cluster.Brokers(), "topic": s.name, "key_field": "k",
			"workers": "1", "compression": "lz4", "metadata_refresh": "2s", "backoff_max": "2s",
			"write_timeout": "5s", "shutdown_timeout": "3s",
		}
		if s.durable {
			output["buffer_dir"] = filepath.Join(r.setup.Dir, s.name)
		}
		r.setup.Outputs = append(r.setup.Outputs, output)
		if s.name != "late" {
			r.cluster.CreateTopic(t, s.name, int32(r.partitions), nil)
		}
	}
	r.host = startHost(r.t, r.setup)

	faults := map[string]int{}
	for round := range rounds {
		for step, kind := range r.random.Perm(faultKinds) {
			name := r.fault(kind)
			faults[name]++
			t.Logf("%s %s", time.Now().Format(time.TimeOnly), name)
			if round == rounds/4 && step == faultKinds/2 {
				r.cluster.CreateTopic(t, "late", int32(r.partitions), nil)
				r.lateExists, faults["topic created late"] = true, 1
			}
		}
	}
	r.settle()
	if code := r.host.Stop(); code != 0 {
		t.Errorf("the host exited with %d:\n%s", code, r.host.Tail())
	}
	t.Logf("seed %d: %v", seed, faults)
	for _, s := range r.streams {
		r.audit(s)
	}
}

func (r *run) audit(s *stream) {
	audit, seen, forbidden := r.cluster.Audit(r.t, s.name, s.sent), make([]bool, s.sent), 0
	r.cluster.Scan(r.t, s.name, func(record *kgo.Record) {
		n := rig.Number(record.Value)
		if n < 0 || n >= s.sent {
			return // The audit counts it as foreign.
		}
		holdsIt := func(span [2]int) bool { return n >= span[0] && n < span[1] }
		if seen[n] && !slices.ContainsFunc(s.mayRepeat, holdsIt) {
			forbidden++
		}
		seen[n] = true
	})
	r.t.Logf("%s: %d records, %d lost, %d duplicated (%d where that is not allowed), %d out of order",
		s.name, s.sent, audit.Lost, audit.Duplicated, forbidden, audit.Reordered)
	if audit.Lost > 0 || audit.Foreign > 0 || forbidden > 0 || s.durable && audit.Reordered > 0 {
		r.t.Errorf("%s: got %+v and %d forbidden duplicates, want no loss, no foreign record, no such duplicate "+
			"and, on disk, no reordering", s.name, audit, forbidden)
	}
}
