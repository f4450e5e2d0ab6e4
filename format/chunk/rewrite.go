package chunk

import (
	"kafka_go/format/byteview"
	"kafka_go/format/msgpack"
)

// A Rewriter changes events before anything else reads them.
type Rewriter interface {
	// Rewrite is given a record, its metadata or its group, as a checked msgpack map that it must not modify.
	// It returns the map to use instead, or nil to keep this one. The result is copied before the next call.
	Rewrite(value []byte) []byte
}

// Rewriting applies a Rewriter to whole chunks. The result is an ordinary chunk, so no later step can reach the
// original, and what is cached about one record stays valid while the next is read.
type Rewriting struct {
	Rewriter Rewriter

	source []byte
	copied int // This much of source has been copied to out, or replaced.
	out    []byte
}

// Apply returns the events of chunk, rewritten, and the number of damaged bytes that it left out at the end.
// The events are valid until the next call. A chunk in which nothing changes is not copied.
func (w *Rewriting) Apply(chunk []byte) (events []byte, damaged int) {
	w.source, w.copied, w.out = chunk, 0, w.out[:0]
	r := Reader{Rest: chunk}
	for body := r.readHeader(); body != nil; body = r.readHeader() {
		size := msgpack.Skip(body)
		if size < 0 {
			break
		}
		if r.Metadata != nil {
			w.rewrite(r.Metadata)
		}
		w.rewrite(body[:size]) // This is a record, or the map of a group's marker.
		r.Rest = body[size:]
	}
	events = chunk[:len(chunk)-len(r.Rest)]
	if w.copied > 0 {
		w.out = append(w.out, events[w.copied:]...)
		events = w.out
	}
	return events, len(r.Rest)
}

func (w *Rewriting) rewrite(value []byte) {
	rewritten := w.Rewriter.Rewrite(value)
	if rewritten == nil {
		return
	}
	at := byteview.SpanIn(w.source, value)
	w.out = append(append(w.out, w.source[w.copied:at.Start]...), rewritten...)
	w.copied = at.End
}
