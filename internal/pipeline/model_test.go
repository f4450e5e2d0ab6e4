//go:build linux

package pipeline_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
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
	"kafka_go/format/shrink"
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
	standby *rig.Cluster // It is nil if there is none.
	isOTLP  bool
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

var (
	worldTopics  = []string{"logs-good", "logs-late", "logs-denied", "other", deadLetterPlace}
	worldFormats = []string{"flattened", "otlp_proto", "avro", "otlp_json", "protobuf"}
	longText     = strings.Repeat("long ", 1000)
)

// newWorld takes the buffer, the format, the pace and the standby from the seed's remainders by numbers that have no
// common factor, so that 840 seeds have every combination.
func newWorld(t *testing.T, seed uint64) *world {
	t.Parallel()
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 11)), losesAcks: seed/2%2 == 0, mends: map[string]func(){}}
	format := worldFormats[seed%5]
	w.isOTLP = strings.HasPrefix(format, "otlp")
	w.cluster = w.startCluster(3)
	w.mends["late topic"] = func() { w.createTopic(w.cluster, "logs-late") }
	w.mends["denied topic"] = w.cluster.Deny(t, "logs-denied")
	given := byNamespace.With(keys{
		"buffer_size": pick(w, "20K", "60K", "200K"), "batch_size": pick(w, "5", "100"), "flush_timeout": "50ms",
		"topic_wait": pick(w, "200ms", "200ms", "off"), "max_message_bytes": "4000",
		"on_oversize": pick(w, "truncate", "split"), "backoff_max": "40ms", "dead_letter_topic": deadLetterPlace,
		"format": format, "key_field": pick(w, "k", "k", ""),
	})
	if format == "avro" {
		registry := rig.StartRegistry(t, nil)
		given = withRegistry(registry, given)
		w.mends["denied subject"] = registry.Answer(pick(w, "logs-late", "logs-denied"), rig.Refusal(40301, "denied"))
	}
	if seed%3 == 2 {
		given["max_bytes_per_second"] = pick(w, "400K", "2M")
	}
	if seed%7 == 6 {
		w.standby = w.startCluster(1)
		w.createTopic(w.standby, "logs-late")
		given = given.With(keys{
			"standby_brokers": w.standby.Brokers(), "failover_after": failoverAfter.String(), "failback_after": "100ms",
		})
	}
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

// startCluster makes every topic but the late one.
func (w *world) startCluster(brokers int) *rig.Cluster {
	cluster := rig.StartFake(w.t, brokers)
	for _, topic := range worldTopics {
		if topic != "logs-late" {
			w.createTopic(cluster, topic)
		}
	}
	// The oldest fault wins, and one that times a request out would let a poisoned record in. So these come first.
	for _, topic := range worldTopics[:4] {
		for partition := range int32(worldPartitions) {
			refuseContentIn(cluster, topic, partition, "poison")
		}
	}
	return cluster
}

func (w *world) createTopic(cluster *rig.Cluster, topic string) {
	var limits keys
	if w.isOTLP && topic != deadLetterPlace { // The writer then has to cut requests, and settles them in parts.
		limits = keys{"max.message.bytes": "1500"}
	}
	cluster.CreateTopic(w.t, topic, worldPartitions, limits)
}

func pick[T any](w *world, options ...T) T { return options[w.random.IntN(len(options))] }

// record makes the next record, and notes where it may end.
func (w *world) record(namespace, text string) string {
	places := []string{"logs-" + namespace, "other"}
	switch {
	case text == "poison", text == longText && w.isOTLP:
		places = []string{deadLetterPlace}
	case namespace == "good":
		places = places[:1]
	}
	n := len(w.wanted)
	w.wanted = append(w.wanted, places)
	return fmt.Sprintf(`{"n":"#%d#","k":"key-%d","ns":%q,"log":%q}`, n, n%7, namespace, text)
}

// numberMark finds a record's number in a value of any format.
var numberMark = regexp.MustCompile(`#(\d+)#`)

func markedNumbers(value []byte) (numbers []int) {
	for _, match := range numberMark.FindAllSubmatch(value, -1) {
		n, _ := strconv.Atoi(string(match[1]))
		numbers = append(numbers, n)
	}
	return numbers
}

func (w *world) randomChunk() []byte {
	namespaces := pick(w, []string{"good"}, []string{"late"}, []string{"denied"}, []string{"good", "late", "denied"})
	texts := pick(w, []string{"plain"}, []string{"plain"}, []string{"plain"}, []string{"poison"},
		[]string{"plain", "plain", "plain", "plain", "poison", longText})
	var records []string
	for range 1 + w.random.IntN(30) {
		records = append(records, w.record(pick(w, namespaces...), pick(w, texts...)))
	}
	if w.isOTLP && slices.Contains(texts, "poison") { // A refused request takes all its records with it.
		for n := len(w.wanted) - len(records); n < len(w.wanted); n++ {
			w.wanted[n] = append(slices.Clip(w.wanted[n]), deadLetterPlace)
		}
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
	case name == "broker down" && w.standby != nil:
		w.cluster.Each((*rig.Proxy).Down)
		w.mends[name] = func() { w.cluster.Each((*rig.Proxy).Up) }
		w.checkHealthyTopicFlows()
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
		if w.mends[sharedFault] != nil && (sharedFault != "broker down" || w.standby == nil) {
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
		w.mend(pick(w, "late topic", "denied topic", "denied subject"))
	}
	time.Sleep(time.Duration(w.random.IntN(4)) * time.Millisecond)
}

// progress grows when a record is settled, and shrinks when one is made. So new input alone cannot raise it.
func (w *world) progress() int64 {
	status := w.output.Status()
	return status.Total(stats.Delivered) + status.Total(stats.DeadLettered) - int64(len(w.wanted))
}

// retryAndProve retries every chunk. If nothing moves, it gives each backlog the good record that refused ones await.
func (w *world) retryAndProve() {
	before := w.progress()
	// A group shares one flush_timeout. On a slow machine, a large one would spend it all on formatting.
	for range 1 + len(w.retries)/5 {
		w.retrySome(5)
	}
	time.Sleep(20 * time.Millisecond)
	if w.progress() > before {
		return
	}
	for _, namespace := range []string{"good", "late", "denied"} {
		if w.output.Status().Buffer.Topics["logs-"+namespace].Records > 0 {
			w.offer(rig.Chunk(w.record(namespace, "plain")))
		}
	}
	// Records that had no schema are in fallback_topic's own backlog. One that names no topic goes there too.
	if w.output.Status().Buffer.Topics["other"].Records > 0 {
		w.offer(rig.Chunk(strings.Replace(w.record("", "plain"), `"ns":"",`, "", 1)))
	}
}

// finish ends the faults. New input goes on coming, and all must drain.
func (w *world) finish() {
	for _, name := range slices.Sorted(maps.Keys(w.mends)) {
		w.mend(name)
	}
	// A slow machine may take any time in all, so each wait is only for one more of the earlier records to settle.
	for best, drained := w.progress(), false; !drained; best = max(best, w.progress()) {
		rig.WaitFor(w.t, "the backlog to shrink", func() (string, bool) {
			w.retryAndProve()
			left := w.output.Status().Buffer
			drained = len(w.retries) == 0 && left.Records == 0
			return fmt.Sprintf("%d chunks to retry, and %+v", len(w.retries), left), drained || w.progress() > best
		})
	}
	w.checkHealthyTopicFlows()
	w.output.awaitPending(0)
}

// wholeValues returns a topic's values, with split ones joined. A set of pieces that lacks some gives none.
func wholeValues(t *testing.T, cluster *rig.Cluster, topic string) (values [][]byte) {
	sets := map[string]map[string][]byte{}
	cluster.Scan(t, topic, func(record *kgo.Record) {
		id := rig.Header(record, message.HeaderSplitID)
		if id == "" {
			values = append(values, record.Value)
			return
		}
		if sets[id] == nil {
			sets[id] = map[string][]byte{}
		}
		sets[id][rig.Header(record, message.HeaderSplitIndex)] = record.Value
		if fmt.Sprint(len(sets[id])) == rig.Header(record, message.HeaderSplitCount) {
			pieces := make([][]byte, len(sets[id]))
			for i := range pieces {
				pieces[i] = sets[id][fmt.Sprint(i)]
			}
			values = append(values, shrink.Join(pieces))
		}
	})
	return values
}

// audit compares what a consumer reads with what was sent, and with the counts. A move between clusters may repeat
// a record, and nothing else may.
func (w *world) audit() {
	found, mayRepeat := make([][]string, len(w.wanted)), w.standby != nil
	for _, topic := range worldTopics {
		values, read := wholeValues(w.t, w.cluster, topic), int64(0)
		if w.standby != nil {
			values = append(values, wholeValues(w.t, w.standby, topic)...)
		}
		for _, value := range values {
			for _, n := range markedNumbers(value) {
				found[n], read = append(found[n], topic), read+1
			}
		}
		counted := w.output.count(stats.Delivered, topic, "")
		agree := counted == read || mayRepeat && counted < read
		need(w.t, agree, fmt.Sprint(read, " records counted as delivered to ", topic), counted)
	}
	if w.dir != "" {
		text, _ := os.ReadFile(filepath.Join(w.dir, buffer.DeadLetterFile)) // There may be none.
		for line := range bytes.Lines(text) {
			letter, err := message.ParseLine(line)
			rig.Check(w.t, err)
			for _, n := range markedNumbers(letter.Value) {
				found[n] = append(found[n], deadLetterPlace)
			}
		}
	}
	deadLetters := int64(0)
	for n, places := range found {
		isWrong := func(place string) bool { return !slices.Contains(w.wanted[n], place) }
		once := !slices.ContainsFunc(places, isWrong) && (len(places) == 1 || mayRepeat && len(places) > 1)
		need(w.t, once, fmt.Sprint("record ", n, " once in ", w.wanted[n]), places)
		if places[0] == deadLetterPlace {
			deadLetters++
		}
	}
	if !mayRepeat {
		equal(w.t, w.output.Status().Total(stats.DeadLettered), deadLetters)
	}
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
