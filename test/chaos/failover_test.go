package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafka_go/test/rig"
)

// failoverRun sends one numbered stream to two clusters, and breaks the first again and again.
type failoverRun struct {
	t              *testing.T
	random         *rand.Rand
	first, standby *rig.Cluster
	topic          string
	durable        bool
	setup          rig.Setup
	host           *rig.Host

	sent, kills int
	// planned marks the records that were sent during a move back that nothing disturbed. None may repeat.
	planned [][2]int
}

func TestFailover(t *testing.T) {
	form := os.Getenv("CHAOS")
	if form == "" || rig.ApacheLibs() == "" {
		t.Skip("run make chaos")
	}
	rig.AllowLongWaits()
	rounds, streams := 6, []struct {
		topic                    string
		durable                  bool
		firstCount, standbyCount int32
	}{{"disk-to-more", true, 3, 7}, {"memory", false, 3, 7}, {"disk-to-fewer", true, 8, 5}}
	if form == "short" {
		rounds, streams = 2, streams[:2]
	}
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SEED"), "1"), 10, 64)
	rig.Check(t, err)
	cluster := rig.Apache{Nodes: 1, Settings: keys{"broker.session.timeout.ms": "4000"}}
	first, standby := rig.StartApache(t, cluster), rig.StartApache(t, cluster)
	for _, c := range streams {
		t.Run(c.topic, func(t *testing.T) {
			first.CreateTopic(t, c.topic, c.firstCount, nil)
			standby.CreateTopic(t, c.topic, c.standbyCount, nil)
			r := &failoverRun{
				t: t, random: rand.New(rand.NewPCG(seed, uint64(c.firstCount))), first: first, standby: standby,
				topic: c.topic, durable: c.durable,
			}
			r.configure()
			r.host = startHost(r.t, r.setup)
			for round := range rounds {
				r.round(round)
			}
			r.settle()
			if code := r.host.Stop(); code != 0 {
				t.Errorf("the host exited with %d:\n%s", code, r.host.Tail())
			}
			r.audit()
		})
	}
}

func (r *failoverRun) configure() {
	r.setup = rig.Setup{
		Dir: r.t.TempDir(), Forward: keys{"storage.type": "filesystem"},
		Service: keys{"storage.backlog.mem_limit": "200M"},
		Outputs: []keys{{
			"brokers": r.first.Brokers(), "standby_brokers": r.standby.Brokers(), "topic": r.topic, "key_field": "k",
			"failover_after": "3s", "failback_after": "2s", "workers": "1", "compression": "lz4",
		}},
	}
	if r.durable {
		r.setup.Outputs[0]["buffer_dir"] = filepath.Join(r.setup.Dir, "buffer")
	}
}

// feedUntil sends about 10,000 records a second until done.
func (r *failoverRun) feedUntil(what string, done func() bool) {
	const records = 500
	rig.WaitFor(r.t, what, func() (string, bool) {
		r.host.Send("logs", rig.Numbered(r.sent, r.sent+records))
		r.sent += records
		return r.host.Tail(), done()
	})
}

func (r *failoverRun) feedAtMost(span time.Duration) {
	end := time.Now().Add(time.Duration(r.random.Int64N(int64(span))))
	r.feedUntil("some time", func() bool { return time.Now().After(end) })
}

var onStandby = regexp.MustCompile(`on_standby\{.*\} (\d)`)

func (r *failoverRun) feedUntilOnStandby(want string) {
	r.feedUntil("on_standby to be "+want, func() bool {
		match := onStandby.FindStringSubmatch(r.host.Metrics())
		return match != nil && match[1] == want
	})
}

var pendingOrAccepted = regexp.MustCompile(`(pending_records|accepted_records_total)\{.*\} (\d+)`)

// settle waits until all that was sent is acknowledged.
func (r *failoverRun) settle() {
	r.host.Ingested()
	if r.host.IsReal() {
		awaitNone(r.t, r.setup.Dir, "storage/*/*.flb")
		awaitNone(r.t, r.setup.Dir, "buffer/*.seg")
		return
	}
	rig.WaitFor(r.t, "every record to be delivered", func() (map[string]string, bool) {
		counts := map[string]string{}
		for _, match := range pendingOrAccepted.FindAllStringSubmatch(r.host.Metrics(), -1) {
			counts[match[1]] = match[2]
		}
		return counts, counts["pending_records"] == "0" && counts["accepted_records_total"] == fmt.Sprint(r.sent)
	})
}

// kill ends Fluent Bit with records on their way. The test host has no storage, and is spared.
func (r *failoverRun) kill() {
	if !r.host.IsReal() {
		return
	}
	r.host.Ingested()
	if r.durable {
		awaitNone(r.t, r.setup.Dir, "storage/*/*.flb") // Fluent Bit would replay its own chunks out of order.
	}
	r.host.Kill()
	r.kills++
	r.host = startHost(r.t, r.setup)
}

// breakFirst starts one of three kinds of outage.
func (r *failoverRun) breakFirst(kind int) (name string, mend func()) {
	switch node, proxy := r.first.Nodes[0], r.first.Proxies[0]; kind {
	case 0:
		node.Signal(syscall.SIGSTOP)
		return "broker paused", func() { node.Signal(syscall.SIGCONT) }
	case 1:
		node.Kill()
		return "broker killed", func() {
			node.Start()
			node.Ready()
		}
	default:
		proxy.LoseAcks()
		r.feedAtMost(200 * time.Millisecond)
		proxy.Down()
		return "broker unreachable", proxy.Up
	}
}

func (r *failoverRun) round(number int) {
	r.feedAtMost(time.Second)
	name, mend := r.breakFirst(number % 3)
	r.feedAtMost(5 * time.Second) // The kill comes before, during or after the move.
	r.kill()
	r.feedUntilOnStandby("1")
	r.settle()

	from, logged := r.sent, len(r.host.Log())
	mend()
	disturb := number%2 == 1
	if disturb {
		r.feedAtMost(3 * time.Second)
		thaw := r.standby.Proxies[0].Freeze() // Some batches will be unanswered.
		r.feedAtMost(500 * time.Millisecond)
		r.kill()
		thaw()
	}
	r.feedUntilOnStandby("0")
	r.settle()
	if !disturb {
		// On a slow machine, either cluster may have an outage that the schedule did not order.
		log := r.host.Log()[logged:]
		if !strings.Contains(log, "has taken nothing") && !strings.Contains(log, "in both clusters") {
			r.planned = append(r.planned, [2]int{from, r.sent})
		}
	}
	r.t.Logf("%s %s; moved and moved back", time.Now().Format(time.TimeOnly), name)
}

func (r *failoverRun) audit() {
	copies := make([]int, r.sent)
	for name, cluster := range map[string]*rig.Cluster{"the first cluster": r.first, "the standby": r.standby} {
		audit, partitions, strays := cluster.Audit(r.t, r.topic, r.sent), map[string]int32{}, 0
		cluster.Scan(r.t, r.topic, func(record *kgo.Record) {
			if n := rig.Number(record.Value); n >= 0 && n < r.sent {
				copies[n]++
			}
			if home, known := partitions[string(record.Key)]; !known {
				partitions[string(record.Key)] = record.Partition
			} else if home != record.Partition {
				strays++
			}
		})
		r.t.Logf("%s: %d records, %d out of order, %d outside their key's partition",
			name, r.sent-audit.Lost, audit.Reordered, strays)
		if audit.Foreign > 0 || strays > 0 || r.durable && audit.Reordered > 0 {
			r.t.Errorf("%s: got %+v and %d strays, want each key in one partition and, on disk, in order",
				name, audit, strays)
		}
	}
	var lost, repeated, forbidden int
	for n, count := range copies {
		lost, repeated = lost+max(1-count, 0), repeated+max(count-1, 0)
		if count > 1 && slices.ContainsFunc(r.planned, func(span [2]int) bool { return n >= span[0] && n < span[1] }) {
			forbidden++
		}
	}
	r.t.Logf("%d records and %d kills: %d lost, %d repeated, %d of those in the %d planned moves",
		r.sent, r.kills, lost, repeated, forbidden, len(r.planned))
	if lost > 0 || forbidden > 0 {
		r.t.Errorf("got %d lost and %d repeated in a planned move, want none", lost, forbidden)
	}
}
