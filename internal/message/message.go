// Package message defines the finished message that format writes, buffer stores and kafka sends.
//
// The encoded form is part of the disk format (docs/disk-format.md): changing it needs a new version.
package message

import (
	"bytes"
	"encoding/binary"

	"kafka_go/internal/bytepool"
)

// Flags describe a message to the stages after format.
type Flags uint16

const (
	// JSON marks a value that must stay valid JSON when it is split or truncated.
	JSON Flags = 1 << iota
	// Msgpack marks a value that must stay valid msgpack when it is truncated.
	Msgpack
	// TooDeep marks a record nested past the limit. It goes straight to the dead letters.
	TooDeep
	// TooWide marks a record whose message would be far larger than the record, or else one whose headers say why the
	// formatter could not write it. It goes there too.
	TooWide
	// DeadLetter marks a message that was already refused once.
	DeadLetter
)

// These mark a value that is one OTLP export request: in JSON if that flag is set too, and otherwise in protobuf.
const (
	OTLPLogs Flags = (iota + 1) << 5
	OTLPMetrics
	OTLPSpans
	// OTLP masks the two bits that those three share.
	OTLP = OTLPLogs | OTLPMetrics | OTLPSpans
)

const (
	// Schema marks a value in Avro or Protobuf. No consumer could read a part of it.
	Schema Flags = 1 << (iota + 7)
	// LogRecord is set too if it has our own log schema, whose records can be made into smaller ones.
	LogRecord
)

// AnyPartition leaves the choice of partition to the writer.
const AnyPartition = -1

// Message is one Kafka record. Its slices usually point into a Set.
type Message struct {
	Value     []byte
	Key       []byte // This is empty if there is no key.
	HashKey   []byte // This is hashed in place of Key, unless it is empty.
	Headers   Headers
	Time      int64 // This is in milliseconds since 1970, or 0 for the time of sending.
	Partition int32
	Flags     Flags
	// Records is how many log records, data points or spans an export request holds. It is 0 for any other value.
	Records int
}

// Size is the number of bytes that the message's own content takes in a batch.
func (m *Message) Size() int { return len(m.Key) + len(m.Value) + len(m.Headers.Data) }

// Count returns how many records the message is counted as.
func (m *Message) Count() int { return max(m.Records, 1) }

// Set is a run of encoded messages for one topic. Data comes from bytepool.
type Set struct {
	Topic string
	Count int // It counts records, of which an export request has many.
	Data  []byte

	HasRequests bool // Some message is an export request.
	// Members is a digest of which of its chunk's records it holds, however they are written. It is 0 if not known.
	Members uint64
}

// Recycle gives the sets' data back to the pool.
func Recycle(sets []Set) {
	for i := range sets {
		bytepool.Put(sets[i].Data)
		sets[i].Data = nil
	}
}

// These optional parts follow the value, in this order.
const (
	hasKey = 1 << iota
	hasHashKey
	hasHeaders
	hasTime
	hasPartition
	hasRecords
	isLogRecord // This one has no bytes. It stands for the flag that the flags byte has no room for.
)

// prefixSize covers the parts byte, the flags byte and the value's length.
const prefixSize = 6

// MostFraming is the most bytes that an encoded message takes beside its Size and its HashKey.
const MostFraming = prefixSize + 4 + 4 + 8 + 8 + 4 + 4

var order = binary.LittleEndian

// Begin starts a message at the end of dst. The caller appends the value, then calls Finish.
func Begin(dst []byte) []byte { return append(dst, 0, 0, 0, 0, 0, 0) }

// Finish completes the message begun at dst[start] with all of m but its Value.
func Finish(dst []byte, start int, m *Message) []byte {
	order.PutUint32(dst[start+2:], uint32(len(dst)-start-prefixSize))
	var parts byte
	if len(m.Key) > 0 {
		parts |= hasKey
		dst = appendSized(dst, m.Key)
	}
	if len(m.HashKey) > 0 {
		parts |= hasHashKey
		dst = appendSized(dst, m.HashKey)
	}
	if m.Headers.Count > 0 {
		parts |= hasHeaders
		dst = appendSized(order.AppendUint32(dst, uint32(m.Headers.Count)), m.Headers.Data)
	}
	if m.Time != 0 {
		parts |= hasTime
		dst = order.AppendUint64(dst, uint64(m.Time))
	}
	if m.Partition != AnyPartition {
		parts |= hasPartition
		dst = order.AppendUint32(dst, uint32(m.Partition))
	}
	if m.Flags&OTLP != 0 {
		parts |= hasRecords
		dst = order.AppendUint32(dst, uint32(m.Records))
	}
	if m.Flags&LogRecord != 0 {
		parts |= isLogRecord
	}
	dst[start], dst[start+1] = parts, byte(m.Flags)
	return dst
}

// Add appends m to the set.
func (s *Set) Add(m *Message) {
	start := len(s.Data)
	s.Data = append(Begin(s.Data), m.Value...)
	s.Finish(start, m)
}

// Finish completes and counts the message that was begun at Data[start].
func (s *Set) Finish(start int, m *Message) {
	s.Data = Finish(s.Data, start, m)
	s.Count += m.Count()
	s.HasRequests = s.HasRequests || m.Records > 0
}

// Decode fills m from the first message in data, without copying, and returns what follows it.
// The data must come from Finish; stored data is checksummed before it gets here.
func (m *Message) Decode(data []byte) []byte {
	parts := data[0]
	*m = Message{Flags: Flags(data[1]), Partition: AnyPartition}
	if parts&isLogRecord != 0 {
		m.Flags |= LogRecord
	}
	m.Value, data = cutSized(data[2:])
	if parts&hasKey != 0 {
		m.Key, data = cutSized(data)
	}
	if parts&hasHashKey != 0 {
		m.HashKey, data = cutSized(data)
	}
	if parts&hasHeaders != 0 {
		m.Headers.Count = int(order.Uint32(data))
		m.Headers.Data, data = cutSized(data[4:])
	}
	if parts&hasTime != 0 {
		m.Time, data = int64(order.Uint64(data)), data[8:]
	}
	if parts&hasPartition != 0 {
		m.Partition, data = int32(order.Uint32(data)), data[4:]
	}
	if parts&hasRecords != 0 {
		m.Records, data = int(order.Uint32(data)), data[4:]
	}
	return data
}

// Likeness is all of an encoded message but its value.
type Likeness struct {
	parts, flags byte
	trailer      []byte
}

// LikenessOf takes exactly one encoded message.
func LikenessOf(encoded []byte) Likeness {
	_, trailer := cutSized(encoded[2:])
	return Likeness{encoded[0], encoded[1], trailer}
}

// Cut returns the value of the first message in data and what follows that message, if there is one and it has
// this likeness.
func (l *Likeness) Cut(data []byte) (value, rest []byte, ok bool) {
	if len(data) < prefixSize || data[0] != l.parts || data[1] != l.flags {
		return nil, nil, false
	}
	value, rest = cutSized(data[2:])
	if l.parts == 0 {
		return value, rest, true
	}
	rest, ok = bytes.CutPrefix(rest, l.trailer)
	return value, rest, ok
}

// All yields each message of the set. The same Message is reused for each.
func (s *Set) All(yield func(*Message) bool) {
	var m Message
	for data := s.Data; len(data) > 0; {
		data = m.Decode(data)
		if !yield(&m) {
			return
		}
	}
}

func appendSized(dst, field []byte) []byte {
	return append(order.AppendUint32(dst, uint32(len(field))), field...)
}

func cutSized(data []byte) (field, rest []byte) {
	end := 4 + int(order.Uint32(data))
	return data[4:end:end], data[end:]
}
