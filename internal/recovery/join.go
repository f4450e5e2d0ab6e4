package recovery

import (
	"bytes"
	"container/list"
	"fmt"
	"strconv"
	"strings"

	"kafka_go/format/shrink"
	"kafka_go/internal/message"
	"kafka_go/kafka/consume"
)

const (
	// pieceOverhead is roughly the memory that a piece takes beside its value. A set takes twice as much again.
	pieceOverhead = 256
	largestSet    = 256 << 20
)

// Record is a record as the output meant it: one that was fetched, or the pieces of one that was split.
// The offset of a joined record is that of the piece which completed it.
type Record struct {
	consume.Record
	FirstOffset int64
	Pieces      int // It is 0 for a record that was not split.
}

// PieceSet is the pieces of one record that have been read so far.
type PieceSet struct {
	name                    setName
	count                   int
	values                  map[int][]byte
	rest                    message.Message // This is all but the value, without the split headers.
	firstOffset, lastOffset int64
	size                    int
}

type setName struct {
	topic     string
	partition int32
	id        string
}

func (s *PieceSet) String() string {
	return fmt.Sprintf(
		"topic %s, partition %d: only %d of the %d pieces of split.id %.64q were read, from offset %d on",
		s.name.topic, s.name.partition, len(s.values), s.count, s.name.id, s.firstOffset)
}

// joiner puts split records together, in a bounded amount of memory.
type joiner struct {
	limit  int             // The sets may take this much together, beside the one that last got a piece.
	giveUp func(*PieceSet) // It gets each set that is dropped before it is complete.

	sets  map[setName]*list.Element
	byAge list.List // The set that has waited longest for a piece is first.
	size  int
}

func newJoiner(limit int, giveUp func(*PieceSet)) *joiner {
	return &joiner{limit: limit, giveUp: giveUp, sets: map[setName]*list.Element{}}
}

func isSplitHeader(name string) bool {
	return strings.HasPrefix(name, "split.") && message.IsOwnHeader(name)
}

// pieceOf reads a record's split headers. If they make no sense, it is no piece.
func pieceOf(r *consume.Record) (name setName, index, count int, ok bool) {
	id, ok := r.Message.Headers.Last(message.HeaderSplitID)
	if !ok {
		return name, 0, 0, false
	}
	index, indexOK := wholeNumber(r.Message.Headers, message.HeaderSplitIndex)
	count, countOK := wholeNumber(r.Message.Headers, message.HeaderSplitCount)
	return setName{r.Topic, r.Partition, string(id)}, index, count, indexOK && countOK && index < count
}

func wholeNumber(headers message.Headers, name string) (int, bool) {
	text, _ := headers.Last(name)
	n, err := strconv.Atoi(string(text))
	return n, err == nil && n >= 0
}

// add takes the next record of a partition, and returns the record that it is or completes, or else nil.
func (j *joiner) add(r *consume.Record) *Record {
	name, index, count, isPiece := pieceOf(r)
	if !isPiece {
		return &Record{Record: *r, FirstOffset: r.Offset}
	}
	set := j.setFor(name, count, r)
	if _, repeated := set.values[index]; repeated || count != set.count {
		return nil
	}
	set.values[index], set.lastOffset = bytes.Clone(r.Message.Value), r.Offset
	j.grow(set, len(r.Message.Value)+pieceOverhead)
	if len(set.values) < set.count {
		for j.size-set.size > j.limit {
			j.giveUp(j.remove(j.byAge.Front()))
		}
		if set.size > largestSet {
			j.giveUp(j.remove(j.sets[name]))
		}
		return nil
	}
	j.remove(j.sets[name])
	values := make([][]byte, set.count)
	for i := range values {
		values[i] = set.values[i]
	}
	whole := &Record{Record: *r, FirstOffset: set.firstOffset, Pieces: set.count}
	whole.Message = set.rest
	whole.Message.Value = shrink.Join(values)
	return whole
}

func (j *joiner) setFor(name setName, count int, r *consume.Record) *PieceSet {
	if element := j.sets[name]; element != nil {
		j.byAge.MoveToBack(element)
		return setAt(element)
	}
	set := &PieceSet{name: name, count: count, values: map[int][]byte{}, rest: r.Message, firstOffset: r.Offset}
	set.rest.Key, set.rest.Value = bytes.Clone(r.Message.Key), nil
	set.rest.Headers = r.Message.Headers.Without(isSplitHeader)
	j.sets[name] = j.byAge.PushBack(set)
	j.grow(set, set.rest.Size()+len(name.id)+2*pieceOverhead)
	return set
}

func setAt(element *list.Element) *PieceSet {
	set, _ := element.Value.(*PieceSet)
	return set
}

func (j *joiner) grow(set *PieceSet, size int) { set.size, j.size = set.size+size, j.size+size }

func (j *joiner) remove(element *list.Element) *PieceSet {
	set := setAt(element)
	j.byAge.Remove(element)
	delete(j.sets, set.name)
	j.size -= set.size
	return set
}

// firstNeeded returns the lowest offset, up to limit, at which a set begins that may still be completed.
func (j *joiner) firstNeeded(limit int64) int64 {
	for _, element := range j.sets {
		set := setAt(element)
		if _, hasStart := set.values[0]; hasStart {
			limit = min(limit, set.firstOffset)
		}
	}
	return limit
}

// finish gives up every set that is still incomplete.
func (j *joiner) finish() {
	for j.byAge.Len() > 0 {
		j.giveUp(j.remove(j.byAge.Front()))
	}
}
