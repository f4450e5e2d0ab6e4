package recovery

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"kafka_go/kafka/consume"
)

// place is how far the replays of one partition have got. A consumer group keeps it as an offset and its metadata,
// which has one of two forms:
//
//	kafka_go/1 500 done aaaaa=10-11,40-90 bbbbb=12-480
//	kafka_go/1 500 due aaaaa=10-11,40-90 ccccc
//
// Every record from offset 500 on is due, which means still to be sent. Before that, a listed topic's records are due
// within its ranges: at 10, and from 40 to 89. The third word says whether those of all other topics are done or due.
// So a record that cannot be sent stays where it is, and there is room for any number of topics of one kind.
type place struct {
	// from is the committed offset. No record before it is due, nor any piece of one that is.
	from      int64
	next      int64
	othersDue bool
	listed    map[topicKey][]offsetRange // The ranges are in order.
}

// topicKey stands for the topic that a record is meant for. If two topics share one, that only costs ranges.
type topicKey string

const keySize = 5

func keyOf(topic string) topicKey {
	sum := xxh3.HashString128(topic).Bytes()
	return topicKey(base64.RawURLEncoding.EncodeToString(sum[:])[:keySize])
}

type offsetRange struct{ start, end int64 }

// endingAfter returns the ranges that have offsets from this one on.
func endingAfter(ranges []offsetRange, offset int64) []offsetRange {
	return ranges[sort.Search(len(ranges), func(i int) bool { return ranges[i].end > offset }):]
}

const placeVersion = "kafka_go/1"

var othersWords = map[bool]string{false: "done", true: "due"}

func placeAt(offset int64) place { return place{from: offset, next: offset} }

// isDue is for a record at or after from.
func (p *place) isDue(key topicKey, offset int64) bool {
	ranges, isListed := p.listed[key]
	ranges = endingAfter(ranges, offset)
	return offset >= p.next || !isListed && p.othersDue || len(ranges) > 0 && ranges[0].start <= offset
}

func (p *place) commit() consume.Commit {
	if p.from == p.next {
		return consume.Commit{Offset: p.from}
	}
	text := fmt.Appendf(nil, "%s %d %s", placeVersion, p.next, othersWords[p.othersDue])
	for _, key := range slices.Sorted(maps.Keys(p.listed)) {
		text = fmt.Appendf(text, " %s", key)
		separator := '='
		for _, r := range p.listed[key] {
			text, separator = fmt.Appendf(text, "%c%d-%d", separator, r.start, r.end), ','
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
	if words[0] != placeVersion || len(words) < 3 {
		return p, unknown
	}
	var err error
	p.next, err = strconv.ParseInt(words[1], 10, 64)
	p.othersDue, p.listed = words[2] == othersWords[true], map[topicKey][]offsetRange{}
	if err != nil || p.next < p.from || words[2] != othersWords[p.othersDue] {
		return p, unknown
	}
	for _, entry := range words[3:] {
		key, list, hasRanges := strings.Cut(entry, "=")
		ranges, valid := parseRanges(list, p.from, p.next)
		if hasRanges && !valid {
			return p, unknown
		}
		p.listed[topicKey(key)] = ranges
	}
	return p, nil
}

func parseRanges(list string, from, to int64) (ranges []offsetRange, valid bool) {
	for text := range strings.SplitSeq(list, ",") {
		var r offsetRange
		_, err := fmt.Sscanf(text, "%d-%d", &r.start, &r.end)
		if err != nil || r.start < from || r.end <= r.start || r.end > to {
			return nil, false
		}
		ranges, from = append(ranges, r), r.end
	}
	return ranges, true
}
