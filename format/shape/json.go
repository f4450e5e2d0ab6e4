package shape

import (
	"kafka_go/format/byteview"
	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
)

// JSONGap is one of a shape's scalars, and the JSON text that comes before it.
type JSONGap struct {
	Text   byteview.Snippet
	Scalar int
}

// AppendJSON appends the text of each gap, and then the record's scalar for it.
func (m *Match) AppendJSON(dst []byte, gaps []JSONGap) []byte {
	body, scalars := m.Body, m.Scalars
	for i := range gaps {
		g := &gaps[i]
		scalar := scalars[g.Scalar]
		dst = g.Text.AppendTo(dst)
		switch first := body[scalar.Start]; {
		case msgpack.IsShortString(first):
			dst = jsonenc.AppendString(dst, body[scalar.Start+1:scalar.End])
		case first == msgpack.String8:
			dst = jsonenc.AppendString(dst, body[scalar.Start+2:scalar.End])
		default:
			dst = jsonenc.AppendScalar(dst, body[scalar.Start:scalar.End])
		}
	}
	return dst
}
