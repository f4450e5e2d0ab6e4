package otlp

import (
	"slices"

	"kafka_go/internal/message"
)

// Piece is a whole export request with some of the records of another.
type Piece struct {
	Value   []byte
	Records int
}

// Every piece repeats its resource and scope. Once the pieces of one request have repeated repeatBudget bytes,
// a piece's records must be at least one part in mostRepetition of it, whether or not it then fits.
const repeatBudget, mostRepetition = 16 << 20, 16

// Fit turns a protobuf request into values of an encoding that have at most limit bytes each, with the records in
// order. A record that cannot fit is a larger piece of its own. A request with no records gives no piece.
// A value may be the request itself.
func Fit(s Signal, e Encoding, request []byte, limit int) ([]Piece, error) {
	c := cutter{signal: s, encoding: e, limit: limit}
	if e.growth()*len(request) <= limit {
		records, err := countRecords(request, pathTo(s))
		if err != nil || records == 0 {
			return nil, err
		}
		value, err := encode(s, e, request)
		if err != nil || len(value) <= limit {
			return []Piece{{value, records}}, err
		}
	}
	records, err := outlineOf(s, request)
	for err == nil && len(records) > 0 {
		n := c.countForPiece(records)
		err, records = c.add(records[:n]), records[n:]
	}
	return c.pieces, err
}

// Cut is Fit for a message that is an export request. The limit is on the Size of the messages that it returns.
func Cut(m *message.Message, limit int) ([]message.Message, error) {
	request, err := protobufOf(m)
	if err != nil {
		return nil, err
	}
	pieces, err := Fit(SignalOf(m), EncodingOf(m), request, limit-(m.Size()-len(m.Value)))
	messages, records := make([]message.Message, len(pieces)), 0
	for i, piece := range pieces {
		messages[i] = *m
		messages[i].Value, messages[i].Records = piece.Value, piece.Records
		records += piece.Records
	}
	if err != nil || records != m.Records {
		return nil, errMalformed
	}
	return messages, nil
}

// Repeated returns the most bytes of protobuf that a piece of a message, which is an export request, would have
// beside its records. Those are a resource and a scope.
func Repeated(m *message.Message) (most int) {
	records, _ := outlineOfMessage(m) // Cut reports a malformed request.
	for _, r := range records {
		most = max(most, r.in.sizeAfter(nil))
	}
	return most
}

// Stretch is consecutive records of a request.
type Stretch struct{ First, Count int }

// Narrow returns a message for each stretch of a message that is an export request. If the request is malformed,
// each has the whole of it, so that no record is lost.
func Narrow(m *message.Message, stretches []Stretch) []message.Message {
	var records outline
	if slices.ContainsFunc(stretches, func(s Stretch) bool { return s.Count < m.Records }) {
		records, _ = outlineOfMessage(m)
	}
	messages := make([]message.Message, len(stretches))
	for i, s := range stretches {
		messages[i] = *m
		messages[i].Records = s.Count
		if len(records) != m.Records {
			continue
		}
		if value, err := encode(SignalOf(m), EncodingOf(m), records[s.First:][:s.Count].request()); err == nil {
			messages[i].Value = value
		}
	}
	return messages
}

func outlineOfMessage(m *message.Message) (outline, error) {
	request, err := protobufOf(m)
	if err != nil {
		return nil, err
	}
	return outlineOf(SignalOf(m), request)
}

// cutter gathers the pieces of one request.
type cutter struct {
	signal   Signal
	encoding Encoding
	limit    int

	pieces   []Piece
	repeated int // The pieces have this many bytes of protobuf beside their records.
}

// countForPiece returns how many of the records are expected to fit in the next piece. That is at least one.
func (c *cutter) countForPiece(records outline) int {
	var previous *container
	around, payload := 0, 0
	for i, r := range records {
		more := r.in.sizeAfter(previous)
		fits := around+more+c.encoding.growth()*(payload+len(r.wire)) <= c.limit
		if i > 0 && !fits && (!c.isWasteful(around, payload) || r.resource() != records[i-1].resource()) {
			return i
		}
		previous, around, payload = r.in, around+more, payload+len(r.wire)
	}
	return len(records)
}

func (c *cutter) isWasteful(around, payload int) bool {
	return c.repeated > repeatBudget && payload*mostRepetition < around
}

// add makes a piece of the records, or halves them if they prove too large.
func (c *cutter) add(records outline) error {
	request, payload := records.request(), 0
	for _, r := range records {
		payload += len(r.wire)
	}
	value, err := encode(c.signal, c.encoding, request)
	if err != nil {
		return err
	}
	around, last := len(request)-payload, len(records)-1
	staysTogether := c.isWasteful(around, payload/2) && records[0].resource() == records[last].resource()
	if len(value) <= c.limit || last == 0 || staysTogether {
		c.pieces, c.repeated = append(c.pieces, Piece{value, len(records)}), c.repeated+around
		return nil
	}
	if err := c.add(records[:len(records)/2]); err != nil {
		return err
	}
	return c.add(records[len(records)/2:])
}
