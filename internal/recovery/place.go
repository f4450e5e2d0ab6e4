package recovery

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"

	"kafka_go/kafka/consume"
)

// place is how far the replays of one partition have got. A consumer group keeps it as an offset and its metadata:
//
//	kafka_go/1 500 logs-a 10-11,40-90 logs-b 12-480
//
// All records before offset 500 have been dealt with, except those meant for logs-a at offsets 10 and 40 to 89, and
// those meant for logs-b from 12 to 479. So a record that cannot be sent stays where it is, and holds up no other.
type place struct {
	// from is the committed offset. No record before it is waiting, nor any piece of one that is.
	from    int64
	next    int64
	waiting map[string][]offsetRange // The key is the topic that the records are meant for. The ranges are in order.
}

type offsetRange struct{ start, end int64 }

const placeVersion = "kafka_go/1"

func placeAt(offset int64) place { return place{from: offset, next: offset} }

// isDue reports whether the record at an offset, which is meant for topic, is still to be sent.
func (p *place) isDue(topic string, offset int64) bool {
	ranges := p.waiting[topic]
	at := sort.Search(len(ranges), func(i int) bool { return ranges[i].end > offset })
	return offset >= p.next || at < len(ranges) && ranges[at].start <= offset
}

func (p *place) commit() consume.Commit {
	if p.from == p.next {
		return consume.Commit{Offset: p.from}
	}
	text := fmt.Appendf(nil, "%s %d", placeVersion, p.next)
	for _, topic := range slices.Sorted(maps.Keys(p.waiting)) {
		separator := " " + topic + " "
		for _, r := range p.waiting[topic] {
			text, separator = fmt.Appendf(text, "%s%d-%d", separator, r.start, r.end), ","
		}
	}
	return consume.Commit{Offset: p.from, Metadata: string(text)}
}

// parsePlace is the reverse of commit. An offset that another tool has set stands alone.
func parsePlace(commit consume.Commit) (place, error) {
	p, words := placeAt(commit.Offset), strings.Split(commit.Metadata, " ")
	if !strings.HasPrefix(words[0], "kafka_go/") {
		return p, nil
	}
	unknown := fmt.Errorf("it has the metadata %.80q, which this release cannot read", commit.Metadata)
	if words[0] != placeVersion || len(words)%2 != 0 {
		return p, unknown
	}
	var err error
	if p.next, err = strconv.ParseInt(words[1], 10, 64); err != nil || p.next < p.from {
		return p, unknown
	}
	p.waiting = map[string][]offsetRange{}
	for entry := range slices.Chunk(words[2:], 2) {
		var last offsetRange
		var ranges []offsetRange
		for text := range strings.SplitSeq(entry[1], ",") {
			var r offsetRange
			_, err := fmt.Sscanf(text, "%d-%d", &r.start, &r.end)
			if err != nil || r.start < max(last.end, p.from) || r.end <= r.start || r.end > p.next {
				return p, unknown
			}
			ranges, last = append(ranges, r), r
		}
		p.waiting[entry[0]] = ranges
	}
	return p, nil
}

// tracker makes a partition's next place. It is told what became of each record, in the order of their offsets.
type tracker struct {
	before  place
	waiting map[string][]offsetRange
	growing map[string]bool // Every record for these topics has been left since their last range began.
	from    int64           // The first record that was left begins here.

	// size is the most metadata that the ranges in waiting and in before.waiting can take together.
	size, rangeSize int
}

// newTracker takes the offset at which the partition ends, since no number in the metadata is longer.
func newTracker(before place, end int64) *tracker {
	width := len(strconv.FormatInt(end, 10))
	t := &tracker{
		before: before, waiting: map[string][]offsetRange{}, growing: map[string]bool{}, from: end,
		size: len(placeVersion) + 1 + width, rangeSize: 2*width + 2,
	}
	t.before.waiting = maps.Clone(before.waiting)
	for topic, ranges := range before.waiting {
		t.size += t.sizeOf(topic, len(ranges))
	}
	return t
}

func (t *tracker) sizeOf(topic string, ranges int) int {
	if ranges == 0 {
		return 0
	}
	return 1 + len(topic) + ranges*t.rangeSize
}

// done notes a record that is not to be sent again.
func (t *tracker) done(topic string) { delete(t.growing, topic) }

// leave notes a record that is still to be sent, and reports whether the metadata has room to say so.
func (t *tracker) leave(topic string, firstOffset, offset int64) bool {
	ranges := t.waiting[topic]
	if t.growing[topic] {
		ranges[len(ranges)-1].end = offset + 1
	} else {
		t.forgetUpTo(offset + 1)
		more := t.sizeOf(topic, len(ranges)+1) - t.sizeOf(topic, len(ranges))
		if t.size+more > consume.MaxMetadata {
			return false
		}
		t.size += more
		t.waiting[topic], t.growing[topic] = append(ranges, offsetRange{offset, offset + 1}), true
	}
	t.from = min(t.from, firstOffset)
	return true
}

// forgetUpTo drops the earlier ranges that end by an offset, since all their records have been met again.
func (t *tracker) forgetUpTo(offset int64) {
	for topic, ranges := range t.before.waiting {
		passed := sort.Search(len(ranges), func(i int) bool { return ranges[i].end > offset })
		t.size -= t.sizeOf(topic, len(ranges)) - t.sizeOf(topic, len(ranges)-passed)
		t.before.waiting[topic] = ranges[passed:]
	}
}

// placeAt returns the place once all records before next have been met. Pieces from needed on must be read again.
func (t *tracker) placeAt(next, needed int64) place {
	t.forgetUpTo(next)
	p := place{from: min(t.from, next, needed), next: max(t.before.next, next), waiting: map[string][]offsetRange{}}
	for topic, ranges := range t.waiting {
		p.waiting[topic] = slices.Clone(ranges)
	}
	for topic, ranges := range t.before.waiting {
		for _, r := range ranges {
			p.waiting[topic] = append(p.waiting[topic], offsetRange{max(r.start, next), r.end})
		}
	}
	return p
}
