package format

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"

	"kafka_go/format/byteview"
	"kafka_go/format/expr"
	"kafka_go/format/jsonenc"
	"kafka_go/internal/message"
)

const (
	hashMember  = `"data-hash":"sha256:`
	blankDigest = "0000000000000000000000000000000000000000000000000000000000000000"
)

// Envelope wraps the record in envelope_fields, its time and its SHA-256 digest.
var Envelope = &Kind{
	Name:       "envelope",
	Settings:   []SettingGroup{{"envelope_fields"}, filterSettings},
	OwnFields:  []string{"data-hash", "data"},
	timeFormat: rfc3339,
	newEncoder: newEnvelopeEncoder,
}

type envelopeEncoder struct {
	fields    []expr.Pair
	record    *record
	templates *renderer
	allowance *allowance
	members   memberWriter
	time      timeField
	styler    *styler // It is nil if the JSON stays compact.
	scratch   []byte
}

func newEnvelopeEncoder(w *worker) recordEncoder {
	return &envelopeEncoder{
		fields: w.config.EnvelopeFields, record: &w.record, templates: &w.templates, allowance: &w.allowance,
		members: newMemberWriter(w), time: newTimeField(w.config), styler: newStyler(w),
	}
}

func (e *envelopeEncoder) encode(dst []byte, _ string) ([]byte, message.Flags, error) {
	start := len(dst)
	dst = append(dst, '{')
	for _, pair := range e.fields {
		dst = append(jsonenc.AppendString(dst, byteview.Bytes(pair.Name)), ':')
		dst = append(e.appendValue(dst, pair.Value), ',')
	}
	if e.time.key != "" {
		dst = e.time.appendMember(dst, e.record.Time)
	}
	dst = append(dst, hashMember...)
	digestAt := len(dst)
	dst = append(dst, blankDigest+`","data":`...)
	dataAt := len(dst)
	dst = append(jsonenc.CloseWith(e.members.append(append(dst, '{'), naming{}, nil), '}'), '}')

	// The digest covers the bytes that are sent, so any restyling comes first.
	dataEnd := len(dst) - 1
	if e.styler != nil {
		dst = e.styler.restyle(dst, start)
		if e.allowance.exceeded {
			return dst, message.JSON, nil
		}
		digestAt, dataAt, dataEnd = locateData(dst, start)
	}
	digest := sha256.Sum256(dst[dataAt:dataEnd])
	hex.Encode(dst[digestAt:], digest[:])
	return dst, message.JSON, nil
}

// locateData finds the digest and the data in a restyled envelope. They are its last two members.
func locateData(text []byte, start int) (digestAt, dataAt, dataEnd int) {
	depth, lastString := 0, 0
	for at := start; at < len(text); at++ {
		switch text[at] {
		case '"':
			if depth == 1 {
				digestAt, lastString = lastString+len(`"sha256:`), at
			}
			at = jsonenc.StringEnd(text, at) - 1
		case '{', '[':
			depth++
			if depth == 2 {
				dataAt = at
			}
		case '}', ']':
			depth--
		}
	}
	return digestAt, dataAt, bytes.LastIndexByte(text[:len(text)-1], '}') + 1
}

// appendValue keeps the type of a template that is only a field; any other gives a string.
func (e *envelopeEncoder) appendValue(dst []byte, t *expr.Template) []byte {
	if len(t.Parts) == 1 {
		for _, s := range t.Parts[0] {
			if s.Kind != expr.FromField {
				break
			}
			if value := e.record.lookup(s.Path); acceptAll.allows(value) {
				dst, _ = e.record.json.Value(dst, value, 1)
				return dst
			}
		}
	}
	var rendered rendering
	e.scratch, rendered = e.templates.render(e.scratch[:0], t, acceptAll)
	if rendered.incomplete {
		e.record.countFallback(ValueUnresolved)
		return append(dst, "null"...)
	}
	return jsonenc.AppendString(dst, e.scratch)
}
