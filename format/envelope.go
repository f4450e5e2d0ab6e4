package format

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
)

const (
	hashMember  = `"data-hash":"sha256:`
	blankDigest = "0000000000000000000000000000000000000000000000000000000000000000"
)

func (e *encoder) appendEnvelope(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, '{')
	for _, pair := range e.EnvelopeFields {
		dst = append(appendString(dst, viewBytes(pair.Name)), ':')
		dst = append(e.appendEnvelopeValue(dst, pair.Value), ',')
	}
	if e.timeKey != "" {
		dst = e.appendTimestamp(dst)
	}
	dst = append(dst, hashMember...)
	digestAt := len(dst)
	dst = append(dst, blankDigest+`","data":`...)
	dataAt := len(dst)
	dst = append(e.appendRecord(dst, false), '}')

	// The digest covers the bytes that are sent, so any restyling comes first.
	dataEnd := len(dst) - 1
	if e.Pretty || e.EscapeHTML {
		dst = e.restyle(dst, start)
		if e.allowance.exceeded {
			return dst
		}
		digestAt, dataAt, dataEnd = locateData(dst, start)
	}
	digest := sha256.Sum256(dst[dataAt:dataEnd])
	hex.Encode(dst[digestAt:], digest[:])
	return dst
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
			at = stringEnd(text, at) - 1
		case '{', '[':
			if depth++; depth == 2 {
				dataAt = at
			}
		case '}', ']':
			depth--
		}
	}
	return digestAt, dataAt, bytes.LastIndexByte(text[:len(text)-1], '}') + 1
}

// appendEnvelopeValue keeps the type of a template that is only a field; any other gives a string.
func (e *encoder) appendEnvelopeValue(dst []byte, t *Template) []byte {
	if len(t.parts) == 1 {
		for _, s := range t.parts[0] {
			if s.kind != fromField {
				break
			}
			if value := e.lookup(s.path); acceptAll.value(value) {
				dst, _ = e.json.value(dst, value, 1)
				return dst
			}
		}
	}
	var rendered rendering
	if e.scratch, rendered = e.render(e.scratch[:0], t, acceptAll); rendered.incomplete {
		e.result.Fallbacks[ValueUnresolved]++
		return append(dst, "null"...)
	}
	return appendString(dst, e.scratch)
}
