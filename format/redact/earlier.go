package redact

import (
	"bytes"

	"kafka_go/format/msgpack"
)

// This file holds all that a Redactor knows of the chunk's earlier records.

// repeatedMap keeps the work done on a top-level map, in case the next record has it too, as with `kubernetes`.
type repeatedMap struct {
	original []byte // It points into the chunk.
	changed  bool
	redacted []byte
	counts   Counts
}

// repeatableMap redacts the top-level map at start, and returns its end.
func (r *Redactor) repeatableMap(name []byte, start int) (end int) {
	m := &r.repeats[0]
	if len(name) > 0 {
		m = &r.repeats[nameSlot(name)%uint32(len(r.repeats))]
	}
	// msgpack delimits itself, so a matching prefix is the whole value.
	if m.original != nil && bytes.HasPrefix(r.source[start:], m.original) {
		end = start + len(m.original)
		if m.changed {
			r.copyUpTo(start)
			r.out, r.copied = append(r.out, m.redacted...), end
			for rule, count := range m.counts {
				r.counts[rule] += count
			}
		}
		return end
	}

	before, startInOut := r.counts, len(r.out)+start-r.copied
	end = r.value(start, 1)
	m.original, m.changed = r.source[start:end], r.copied > start
	if m.changed {
		r.copyUpTo(end)
		m.redacted = append(m.redacted[:0], r.out[startInOut:]...)
		for rule := range m.counts {
			m.counts[rule] = r.counts[rule] - before[rule]
		}
	}
	return end
}

// maxKeyLines is more lines than an RSA key of 16,384 bits has.
const maxKeyLines = 256

// openKey follows a private key that was printed with a record for each line.
type openKey struct {
	field     []byte // This names the field that had its BEGIN. It points into the chunk.
	linesLeft int
}

// line redacts the top-level string at start, which may begin, continue or end a private key. It returns its end.
func (r *Redactor) line(name []byte, start int) (end int) {
	size, body := msgpack.Header(r.source[start:])
	text, end := body[:size], len(r.source)-len(body)+size
	secrets := r.searcher.find(text)
	if r.openKey.linesLeft > 0 && bytes.Equal(name, r.openKey.field) {
		r.openKey.linesLeft--
		if bytes.Contains(text, []byte(pemEnd)) {
			r.openKey.linesLeft = 0
		}
		secrets = r.searcher.add(keyLine(text))
	}
	if len(secrets) == 0 {
		return end
	}
	if leavesKeyOpen(text, secrets) {
		r.openKey = openKey{field: name, linesLeft: maxKeyLines}
	}
	r.replaceIn(start, end, text, secrets)
	return end
}
