package format

import (
	"slices"

	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
)

// output collects one chunk's messages, in a set for each topic.
type output struct {
	sets    []message.Set
	growth  float64 // The last chunk gave this many bytes for each of its own.
	headers []byte  // This is scratch space.
}

func newOutput() output { return output{growth: 1.5} }

// setFor returns the index of a topic's set, adding one if need be.
func (o *output) setFor(topic string) int {
	for i := range o.sets {
		if o.sets[i].Topic == topic {
			return i
		}
	}
	o.sets = append(o.sets, message.Set{Topic: topic})
	return len(o.sets) - 1
}

// makeRoom grows a set for a record of size bytes, which unread bytes follow in the chunk.
// It guesses, to save copying: append makes up for a guess that is too small.
func (o *output) makeRoom(target, size, unread int) {
	set, expected := &o.sets[target], size
	if set.Data == nil && target == 0 {
		expected = max(size, int(1.03*o.growth*float64(size+unread)))
	}
	set.Data = bytepool.Grow(set.Data, expected+min(size, 4<<10)+256)
}

// addEncoded copies an encoded message into a set, with more headers if extra is not nil.
func (o *output) addEncoded(target int, encoded []byte, extra *message.Headers) {
	set := &o.sets[target]
	set.Data = bytepool.Grow(set.Data, len(encoded))
	if extra == nil {
		set.Data = append(set.Data, encoded...)
		set.Count++
		return
	}
	var m message.Message
	m.Decode(encoded)
	m.Headers.Data = append(o.headers[:0], m.Headers.Data...)
	m.Headers.Append(*extra)
	o.headers = m.Headers.Data
	set.Add(&m)
}

// take returns the sets that hold messages, and starts afresh.
func (o *output) take(chunkSize int) []message.Set {
	sets := slices.DeleteFunc(o.sets, func(set message.Set) bool { return set.Count == 0 })
	o.sets = nil
	if len(sets) > 0 {
		o.growth = min(float64(len(sets[0].Data))/float64(max(chunkSize, 1)), 4)
	}
	for i := range sets {
		sets[i].Data = bytepool.Fit(sets[i].Data)
	}
	return sets
}

// discard gives the sets' memory back, and starts afresh.
func (o *output) discard() {
	message.Recycle(o.sets)
	o.sets = nil
}
