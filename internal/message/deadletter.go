package message

import "strconv"

// A dead letter has these headers where they apply, so that it can be sent again as it was meant.
const (
	// HeaderDeadLetterTimestamp has the message's own timestamp, in milliseconds since 1970.
	HeaderDeadLetterTimestamp = "dead_letter.timestamp"

	// HeaderDeadLetterFormat marks a record in plain JSON, and names the format that it could not be written in.
	// The other three have what that format reads beside the record.
	HeaderDeadLetterFormat    = "dead_letter.format"
	HeaderDeadLetterTag       = "dead_letter.tag"
	HeaderDeadLetterHost      = "dead_letter.host"
	HeaderDeadLetterEventTime = "dead_letter.event_time"
)

// AsDeadLetter returns the dead letter for a message that could not be sent to topic. It has no time or partition,
// either of which may be why. A message that is a dead letter already keeps its headers.
func (m *Message) AsDeadLetter(topic, reason, detail string) Message {
	letter := Message{
		Key: m.Key, Value: m.Value, Headers: m.Headers, Partition: AnyPartition,
		Flags: m.Flags&(JSON|Msgpack|OTLP|Schema) | DeadLetter, Records: m.Records,
	}
	if m.Flags&DeadLetter != 0 {
		return letter
	}
	isExplanation := func(name string) bool { return name == HeaderDeadLetterReason || name == HeaderDeadLetterDetail }
	letter.Headers = m.Headers.Without(isExplanation).With(HeaderDeadLetterReason, reason).
		With(HeaderDeadLetterDetail, detail).With(HeaderDeadLetterTopic, topic)
	if m.Time != 0 {
		letter.Headers = letter.Headers.With(HeaderDeadLetterTimestamp, strconv.FormatInt(m.Time, 10))
	}
	return letter
}

// Last returns the value of the last header with this name. The plugin's own headers come after a record's.
func (h Headers) Last(name string) (value []byte, found bool) {
	for candidate, candidateValue := range h.All {
		if string(candidate) == name {
			value, found = candidateValue, true
		}
	}
	return value, found
}

// Without returns a copy of h that lacks the headers whose names drop reports. The others keep their bytes.
func (h Headers) Without(drop func(name string) bool) (kept Headers) {
	for data := h.Data; len(data) > 0; {
		name, rest := CutVarBytes(data)
		_, rest = CutVarBytes(rest)
		if !drop(string(name)) {
			kept.Append(Headers{1, data[:len(data)-len(rest)]})
		}
		data = rest
	}
	return kept
}
