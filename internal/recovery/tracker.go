package recovery

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"kafka_go/kafka/consume"
)

// tracker makes a partition's next place, and keeps that within the size of an offset's metadata.
//
// As records are read, it is asked to admit those that are to be tried, and told of those that an earlier run has
// sent. Later it learns of each, in order, whether it is done or left.
type tracker struct {
	before    place
	othersDue bool // It is set once too many topics have been left to list them.

	unread  map[topicKey][]offsetRange // This is what before lists of the records that have not been met again.
	left    map[topicKey][]offsetRange
	growing map[topicKey]bool // Every record for these topics has been left since their last range began.
	tried   map[topicKey]bool // Only these topics may have records that are done.
	from    int64             // The first record that was left begins here.

	digits int // No offset has more.
}

func newTracker(before place, end int64) *tracker {
	t := &tracker{
		before: before, othersDue: before.othersDue, from: end, digits: len(strconv.FormatInt(end, 10)),
		unread: map[topicKey][]offsetRange{}, left: map[topicKey][]offsetRange{},
		growing: map[topicKey]bool{}, tried: map[topicKey]bool{},
	}
	maps.Copy(t.unread, before.listed)
	return t
}

// sentBefore notes a record that is not due.
func (t *tracker) sentBefore(key topicKey) { t.tried[key] = true }

// admit reports whether the record at an offset may be sent, since there is room to say that it was.
func (t *tracker) admit(key topicKey, offset int64) bool {
	if t.othersDue && !t.isListed(key) {
		// Its records were due because it was not listed, and now need a range.
		stillUnread := endingAfter([]offsetRange{{t.before.from, t.before.next}}, offset)
		if !t.fits(true, 1, len(t.left[key])+len(stillUnread)) {
			return false
		}
		if len(stillUnread) > 0 {
			t.unread[key] = stillUnread
		}
	}
	t.tried[key] = true
	return true
}

// isListed is for a place in which the others are due.
func (t *tracker) isListed(key topicKey) bool {
	_, wasListed := t.unread[key]
	return wasListed || t.tried[key]
}

// done notes a record that is not to be sent again.
func (t *tracker) done(key topicKey) { delete(t.growing, key) }

// leave notes a record that is still due. If there is no room to say so, it reports false, and the record is done.
func (t *tracker) leave(key topicKey, firstOffset, offset int64) bool {
	if ranges := t.left[key]; t.growing[key] {
		ranges[len(ranges)-1].end = offset + 1
	} else if t.forgetUpTo(offset + 1); t.findRoomForRange(key, offset) {
		t.left[key], t.growing[key] = append(ranges, offsetRange{offset, offset + 1}), true
	} else {
		t.tried[key] = true
		return false
	}
	t.from = min(t.from, firstOffset)
	return true
}

func (t *tracker) findRoomForRange(key topicKey, offset int64) bool {
	if t.othersDue {
		return !t.isListed(key) || t.fits(true, 0, 1)
	}
	if t.fits(false, 1, 1) {
		return true
	}
	// Which topics have records that are done is known only once all that the earlier runs read has been met again.
	t.othersDue = offset >= t.before.next && t.fits(true, 0, 1)
	return t.othersDue
}

// forgetUpTo drops what before says of the records up to an offset, all of which have been met again.
func (t *tracker) forgetUpTo(offset int64) {
	for key, ranges := range t.unread {
		t.unread[key] = endingAfter(ranges, offset)
		if offset >= t.before.next || len(t.unread[key]) == 0 && !t.othersDue {
			delete(t.unread, key)
		}
	}
}

// keys yields the topics that a place has to list.
func (t *tracker) keys(othersDue bool) iter.Seq[topicKey] {
	met := maps.Keys(t.left)
	if othersDue {
		met = maps.Keys(t.tried)
	}
	return func(yield func(topicKey) bool) {
		for key := range met {
			if _, isUnread := t.unread[key]; !isUnread && !yield(key) {
				return
			}
		}
		for key := range t.unread {
			if !yield(key) {
				return
			}
		}
	}
}

// fits reports whether a place of one form would have room for more topics and ranges.
func (t *tracker) fits(othersDue bool, topics, ranges int) bool {
	size := func() int { return len(placeVersion+"  done") + t.digits + topics*(1+keySize) + ranges*(2+2*t.digits) }
	for key := range t.keys(othersDue) {
		topics, ranges = topics+1, ranges+len(t.left[key])+len(t.unread[key])
		if size() > consume.MaxMetadata {
			break
		}
	}
	return size() <= consume.MaxMetadata
}

// placeAt returns the place once all records before next have been met. Pieces from needed on must be read again.
func (t *tracker) placeAt(next, needed int64) place {
	t.forgetUpTo(next)
	p := place{
		from: min(t.from, next, needed), next: max(t.before.next, next), othersDue: t.othersDue,
		listed: map[topicKey][]offsetRange{},
	}
	for key := range t.keys(t.othersDue) {
		p.listed[key] = slices.Clone(t.left[key])
		for _, r := range t.unread[key] {
			p.listed[key] = append(p.listed[key], offsetRange{max(r.start, next), r.end})
		}
	}
	return p
}
