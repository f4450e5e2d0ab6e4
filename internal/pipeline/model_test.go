//go:build linux

package pipeline_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/buffer"
	"kafka_go/internal/message"
	"kafka_go/internal/pipeline"
	"kafka_go/internal/stats"
	"kafka_go/test/rig"
)

// world is an output, a cluster and a disk under a seeded schedule of faults. It also plays Fluent Bit's part.
type world struct {
	t       *testing.T
	random  *rand.Rand
	cluster *rig.Cluster
	output  *output
	dir     string // It is empty for a memory buffer.
	volume  string // It is empty unless dir is on a small volume of its own.

	// losesAcks picks the faults that leave a batch's fate unknown, in place of those that kill a producer id.
	// Together the two may repeat a batch, with any client.
	losesAcks bool
	// mends holds what ends each lasting fault, by the fault's name.
	mends map[string]func()

	retries [][]byte
	// wanted holds the topics that each record may end in, by its number.
	wanted [][]string
}

const (
	worldPartitions = 3
	deadLetterPlace = "dead"
)

var worldTopics = []string{"logs-good", "logs-late", "logs-denied", "other", deadLetterPlace}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 11)), losesAcks: seed/2%2 == 0, mends: map[string]func(){}}
	w.cluster = clusterWith(t, 3, worldPartitions, "logs-good", "logs-denied", "other", deadLetterPlace)
	w.mends["late topic"] = func() { w.cluster.CreateTopic(t, "logs-late", worldPartitions, nil) }
	w.mends["denied topic"] = w.cluster.Deny(t, "logs-denied")
	for _, topic := range worldTopics[:4] {
		for partition := range int32(worldPartitions) {
			refuseContentIn(w.cluster, topic, partition, "poison")
		}
	}
	given := byNamespace.With(keys{
		"buffer_size": pick(w, "20K", "60K", "200K"), "batch_size": pick(w, "5", "100"), "flush_timeout": "50ms",
		"topic_wait": pick(w, "200ms", "200ms", "off"), "max_message_bytes": "4000", "on_oversize": "truncate",
		"backoff_max": "40ms", "dead_letter_topic": deadLetterPlace,
	})
	if seed%2 == 1 {
		w.dir = t.TempDir()
		if seed%8 >= 5 {
			w.volume = mountSmallVolume(t, "tmpfs")
			w.dir = filepath.Join(w.volume, "buffer")
		}
		given = given.With(keys{
			"buffer_dir": w.dir, "buffer_sync": "off", "dead_letter_topic": pick(w, "", deadLetterPlace),
		})
	}
	w.output = start(t, w.cluster, given)
	return w
}

func pick[T any](w *world, options ...T) T { return options[w.random.IntN(len(options))] }

// record makes the next record, and notes where it may end.
func (w *world) record(namespace, text string) string {
	places := []string{"logs-" + namespace, "other"}
	switch {
	case text == "poison":
		places = []string{deadLetterPlace}
	case namespace == "good":
		places = places[:1]
	}
	n := len(w.wanted)
	w.wanted = append(w.wanted, places)
	return fmt.Sprintf(`{"n":%d,"k":"key-%d","ns":%q,"log":%q}`, n, n%7, namespace, text)
}

func (w *world) randomChunk() []byte {
	namespaces := pick(w, []string{"good"}, []string{"late"}, []string{"denied"}, []string{"good", "late", "denied"})
	texts := pick(w, []string{"plain"}, []string{"plain"}, []string{"plain"}, []string{"poison"},
		[]string{"plain", "plain", "plain", "plain", "poison", strings.Repeat("long ", 1000)})
	var records []string
	for range 1 + w.random.IntN(30) {
		records = append(records, w.record(pick(w, namespaces...), pick(w, texts...)))
	}
	return rig.Chunk(records...)
}

// offer flushes chunks as one group.
func (w *world) offer(chunks ...[]byte) {
	var group []pipeline.Chunk
	for _, chunk := range chunks {
		group = append(group, pipeline.Chunk{Tag: "tag", Data: chunk})
	}
	flushes := w.output.BeginGroup(group)
	for i := range flushes {
		verdict := flushes[i].Verdict()
		need(w.t, verdict != pipeline.Failed, "no record to be lost", w.output.Status())
		if verdict == pipeline.Retry {
			w.retries = append(w.retries, chunks[i])
		}
	}
}

func (w *world) retrySome(most int) {
	if count := min(most, len(w.retries)); count > 0 {
		due := w.retries[:count:count]
		w.retries = w.retries[count:]
		w.offer(due...)
	}
}

// briefFault causes a fault that ends by itself.
func (w *world) briefFault() {
	fake, proxy := w.cluster.Fake, pick(w, w.cluster.Proxies...)
	request := kmsg.Produce
	code := pick(w, kerr.NotEnoughReplicas, kerr.InvalidProducerIDMapping, kerr.ProducerFenced, kerr.UnknownProducerID)
	if w.losesAcks {
		code = pick(w, kerr.RequestTimedOut, kerr.NotEnoughReplicasAfterAppend, kerr.NotLeaderForPartition,
			kerr.PolicyViolation)
	}
	switch choice := w.random.IntN(6); {
	case choice == 0:
		request, code = kmsg.InitProducerID, kerr.CoordinatorLoadInProgress
	case choice == 1:
		request, code = kmsg.Metadata, kerr.LeaderNotAvailable
	case choice == 2:
		fake.ShufflePartitionLeaders()
		return
	case choice == 3 && w.losesAcks:
		pick(w, proxy.LoseAcks, proxy.Cut)()
		return
	}
	fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{request}, TopLevel: request == kmsg.InitProducerID, Err: code, Count: 1 + w.random.IntN(3),
	})
}

// lastingFault begins a fault that lasts until it is mended.
func (w *world) lastingFault() {
	name := pick(w, "confused broker", "broker down", "dead letters cannot be written", "disk full")
	if w.mends[name] != nil {
		return
	}
	switch {
	case name == "confused broker":
		var confused atomic.Bool
		confused.Store(true)
		node := w.random.Int32N(3)
		noIDs := producerIDFault(w.cluster, kerr.CoordinatorLoadInProgress, -1, node)
		answerMetadata(w.cluster, node, worldPartitions, func() *view {
			if !confused.Load() {
				return nil
			}
			return &view{[]int32{0, 1, 2}, -1, 0}
		})
		w.mends[name] = func() {
			confused.Store(false)
			noIDs.Remove()
		}
	case name == "broker down" && w.losesAcks:
		proxy := pick(w, w.cluster.Proxies...)
		proxy.Down()
		w.mends[name] = proxy.Up
	case name == "dead letters cannot be written" && w.dir != "":
		path := filepath.Join(w.dir, buffer.DeadLetterFile)
		if os.Mkdir(path, 0o700) == nil {
			w.mends[name] = func() { rig.Check(w.t, os.Remove(path)) }
		}
	case name == "disk full" && w.volume != "":
		fillVolume(w.t, w.volume)
		w.mends[name] = func() { rig.Check(w.t, os.Remove(filepath.Join(w.volume, "filler"))) }
	}
}

func (w *world) mend(name string) {
	if mend := w.mends[name]; mend != nil {
		mend()
		delete(w.mends, name)
	}
}

// checkHealthyTopicFlows checks that faults of other topics, of records or of one broker do not stop a healthy topic.
func (w *world) checkHealthyTopicFlows() {
	for _, sharedFault := range []string{"broker down", "dead letters cannot be written", "disk full"} {
		if w.mends[sharedFault] != nil {
			return
		}
	}
	before := w.output.count(stats.Delivered, "logs-good", "")
	equal(w.t, w.output.persist(rig.Chunk(w.record("good", "plain"))), pipeline.Safe)
	awaitAtLeast(w.t, "deliveries to the healthy topic", before+1, func() int64 {
		return w.output.count(stats.Delivered, "logs-good", "")
	})
}

func (w *world) step() {
	switch choice := w.random.IntN(40); {
	case choice < 4:
		w.offer(w.randomChunk(), w.randomChunk(), w.randomChunk())
	case choice < 20:
		w.offer(w.randomChunk())
	case choice < 25:
		w.retrySome(5)
	case choice < 31:
		w.briefFault()
	case choice < 34:
		w.lastingFault()
	case choice < 37:
		w.mend(pick(w, "confused broker", "broker down", "dead letters cannot be written", "disk full"))
	case choice < 39:
		w.checkHealthyTopicFlows()
	case w.random.IntN(2) == 0:
		w.mend(pick(w, "late topic", "denied topic"))
	}
	time.Sleep(time.Duration(w.random.IntN(4)) * time.Millisecond)
}

// finish ends the faults. New input goes on coming, and all must drain.
func (w *world) finish() {
	for _, name := range slices.Sorted(maps.Keys(w.mends)) {
		w.mend(name)
	}
	rig.WaitFor(w.t, "everything to drain", func() (string, bool) {
		w.retrySome(len(w.retries))
		for _, namespace := range []string{"good", "late", "denied"} {
			if w.output.Status().Buffer.Topics["logs-"+namespace].Records > 0 {
				w.offer(rig.Chunk(w.record(namespace, "plain")))
			}
		}
		time.Sleep(20 * time.Millisecond)
		left := w.output.Status().Buffer
		drained := len(w.retries) == 0 && left.Records == 0
		return fmt.Sprintf("%d chunks to retry, and %+v", len(w.retries), left), drained
	})
	w.checkHealthyTopicFlows()
	w.output.awaitPending(0)
}

// audit compares what a consumer reads with what was sent, and with the counts.
func (w *world) audit() {
	found := make([][]string, len(w.wanted))
	for _, topic := range worldTopics {
		w.cluster.Scan(w.t, topic, func(record *kgo.Record) {
			n := rig.Number(record.Value)
			found[n] = append(found[n], topic)
		})
		counted, read := w.output.count(stats.Delivered, topic, ""), int64(w.cluster.Count(w.t, topic))
		need(w.t, counted == read, fmt.Sprint(read, " records counted as delivered to ", topic), counted)
	}
	if w.dir != "" {
		text, _ := os.ReadFile(filepath.Join(w.dir, buffer.DeadLetterFile)) // There may be none.
		for line := range bytes.Lines(text) {
			letter, err := message.ParseLine(line)
			rig.Check(w.t, err)
			n := rig.Number(letter.Value)
			found[n] = append(found[n], deadLetterPlace)
		}
	}
	deadLetters := int64(0)
	for n, places := range found {
		once := len(places) == 1 && slices.Contains(w.wanted[n], places[0])
		need(w.t, once, fmt.Sprint("record ", n, " once in ", w.wanted[n]), places)
		if places[0] == deadLetterPlace {
			deadLetters++
		}
	}
	equal(w.t, w.output.Status().Total(stats.DeadLettered), deadLetters)
	equal(w.t, w.output.Status().Total(stats.Dropped), 0)
}

// TestAnyScheduleOfFaultsDrains runs more schedules if MODEL_SEEDS gives their number.
func TestAnyScheduleOfFaultsDrains(t *testing.T) {
	seeds, err := strconv.ParseUint(os.Getenv("MODEL_SEEDS"), 10, 64)
	if err != nil {
		seeds = 16
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed)
			for range 200 {
				w.step()
			}
			w.finish()
			w.audit()
		})
	}
}
