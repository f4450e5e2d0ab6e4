package recovery

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"kafka_go/kafka/consume"
)

// Each run meets a growing log, leaves some records, and may be cut off after any window. Whatever it remembers, a
// record must be due exactly as long as it has been neither sent nor copied.
func TestAPlaceKnowsExactlyWhatIsStillToBeSent(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		topics, chance := 1+random.IntN(1+int(seed*seed/8)), random.Float64()
		var meantFor []string
		var finished []bool
		current := placeAt(0)
		for run := range 6 {
			for range random.IntN(1200) {
				meantFor = append(meantFor, fmt.Sprint("logs-of-namespace-", random.IntN(topics)))
				finished = append(finished, false)
			}
			before, end := current, int64(len(meantFor))
			tracker := newTracker(before, end)
			for offset := before.from; offset < end; offset++ {
				topic := meantFor[offset]
				if !before.isDue(topic, offset) || random.Float64() < chance {
					finished[offset] = true
					tracker.done(topic)
				} else if !tracker.leave(topic, offset, offset) {
					finished[offset] = true
				}
				if offset+1 < end && random.IntN(200) > 0 {
					continue
				}
				current = throughKafka(t, tracker.placeAt(offset+1, offset+1))
				for at, topic := range meantFor {
					if due := int64(at) >= current.from && current.isDue(topic, int64(at)); due == finished[at] {
						t.Fatalf("seed %d, run %d: got due %t for offset %d, want %t", seed, run, due, at, !due)
					}
				}
				if random.IntN(4) == 0 {
					break
				}
			}
		}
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
			tracker.leave("gone", offset, offset)
			tracker.done("logs")
		}
		current = throughKafka(t, tracker.placeAt(end, end))
	}
	if got, want := current.commit(), (consume.Commit{Offset: 1, Metadata: "kafka_go/1 30 gone 1-30"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func FuzzPlace(f *testing.F) {
	f.Add(int64(10), "kafka_go/1 500 logs-a 10-11,40-90 logs-b 12-480")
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
