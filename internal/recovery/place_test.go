package recovery

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"kafka_go/kafka/consume"
)

// model is a partition, and the truth about its records.
type model struct {
	random   *rand.Rand
	keys     []topicKey
	finished []bool // The record was sent or copied.
	place    place
}

// replay leaves the records of absent topics, and others by chance. It may be cut off after any window.
func (m *model) replay(t *testing.T, absent func(topicKey) bool, refusalChance float64) {
	before, end := m.place, int64(len(m.keys))
	tracker := newTracker(before, end)
	for start := before.from; start < end; {
		stop := min(start+1+m.random.Int64N(400), end)
		isDone := map[int64]bool{}
		for offset := start; offset < stop; offset++ {
			if key := m.keys[offset]; !before.isDue(key, offset) {
				tracker.sentBefore(key)
				isDone[offset] = true
			} else if !absent(key) && tracker.admit(key, offset) {
				isDone[offset] = m.random.Float64() >= refusalChance
			}
		}
		for ; start < stop; start++ {
			if isDone[start] {
				tracker.done(m.keys[start])
			}
			m.finished[start] = isDone[start] || !tracker.leave(m.keys[start], start, start)
		}
		m.place = throughKafka(t, tracker.placeAt(stop, stop))
		for at, key := range m.keys {
			if due := int64(at) >= m.place.from && m.place.isDue(key, int64(at)); due == m.finished[at] {
				t.Fatalf("got due %t for offset %d, want %t", due, at, !due)
			}
		}
		if m.random.IntN(8) == 0 {
			return
		}
	}
}

func TestAPlaceKnowsExactlyWhatIsStillToBeSent(t *testing.T) {
	forms := map[bool]int{}
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := model{random: rand.New(rand.NewPCG(seed, 0))}
			topics := []int{1, 5, 300, 800, 3000}[seed%5]
			for range 6 {
				for range m.random.IntN(1200) {
					m.keys = append(m.keys, keyOf(fmt.Sprint(m.random.IntN(topics))))
					m.finished = append(m.finished, false)
				}
				firstPresent := topicKey("-Aas"[m.random.IntN(4)])
				refusalChance := []float64{0, 0.02, 0.5}[m.random.IntN(3)]
				m.replay(t, func(key topicKey) bool { return key < firstPresent }, refusalChance)
				forms[m.place.othersDue]++
			}
		})
	}
	if len(forms) != 2 {
		t.Errorf("got places of the forms %v, want both", forms)
	}
}

func throughKafka(t *testing.T, p place) place {
	commit := p.commit()
	read, err := parsePlace(commit)
	if err != nil || len(commit.Metadata) > consume.MaxMetadata {
		t.Fatalf("got %v for %d bytes of metadata, want no error and at most %d", err, len(commit.Metadata),
			consume.MaxMetadata)
	}
	return read
}

func TestATopicThatStaysAwayCostsOneRange(t *testing.T) {
	current := placeAt(0)
	for end := int64(10); end <= 30; end += 10 {
		tracker := newTracker(current, end)
		for offset := max(current.from, 1); offset < end; offset += 2 {
			tracker.leave("aaaaa", offset, offset)
			tracker.done("bbbbb")
		}
		current = throughKafka(t, tracker.placeAt(end, end))
	}
	want := consume.Commit{Offset: 1, Metadata: "kafka_go/1 30 done aaaaa=1-30"}
	if got := current.commit(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func FuzzPlace(f *testing.F) {
	f.Add(int64(10), "kafka_go/1 500 due aaaaa=10-11,40-90 ccccc")
	f.Add(int64(7), "set by another tool")
	f.Fuzz(func(t *testing.T, offset int64, metadata string) {
		p, err := parsePlace(consume.Commit{Offset: offset, Metadata: metadata})
		if err != nil {
			return
		}
		if again, err := parsePlace(p.commit()); err != nil || !reflect.DeepEqual(again.commit(), p.commit()) {
			t.Errorf("got %+v and %v, want %+v", again, err, p)
		}
	})
}
