package redact

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"

	"kafka_go/format/jsonenc"
)

const (
	// digestSize is how many bytes of an HMAC are kept.
	digestSize = 8
	// A text that would grow past maxGrowth times its size, plus growthSlack, is replaced whole.
	maxGrowth, growthSlack = 8, 1 << 10
)

// replacer writes what takes the place of secrets.
type replacer struct {
	with string

	key string
	mac hash.Hash // It is nil unless digests are wanted.

	scratch, decoded []byte
}

func (r *replacer) useKey(key string) {
	if r.mac == nil || key != r.key {
		r.key, r.mac = key, hmac.New(sha256.New, []byte(key))
	}
}

// appendFor appends the replacement of one secret.
func (r *replacer) appendFor(dst, secret []byte) []byte {
	if r.mac == nil {
		return append(dst, r.with...)
	}
	// A value has one digest, however often it has been escaped.
	for i := 0; i < maxEscaping && bytes.IndexByte(secret, '\\') >= 0; i++ {
		r.decoded = jsonEscapes.appendDecoded(r.decoded[:0], secret) // Decoding in place is safe, as it only shortens.
		secret = r.decoded
	}
	r.mac.Reset()
	r.mac.Write(secret)
	r.scratch = r.mac.Sum(r.scratch[:0])
	return append(hex.AppendEncode(append(dst, "[hmac:"...), r.scratch[:digestSize]), ']')
}

// appendReplaced appends text with its secrets replaced, and counts them.
func (r *replacer) appendReplaced(dst, text []byte, secrets []span, counts *Counts) []byte {
	start, copied := len(dst), 0
	for _, secret := range secrets {
		dst = r.appendForSpan(append(dst, text[copied:secret.start]...), text, secret)
		copied = secret.end
		if len(dst)-start > maxGrowth*len(text)+growthSlack {
			counts[Limit]++
			return r.appendForSpan(dst[:start], text, span{end: len(text), needsQuote: isJSON(text)})
		}
	}
	for _, secret := range secrets {
		counts[secret.rule]++
	}
	return append(dst, text[copied:]...)
}

func (r *replacer) appendForSpan(dst, text []byte, secret span) []byte {
	start := len(dst)
	dst = r.appendFor(dst, text[secret.start:secret.end])
	if secret.needsQuote {
		r.scratch = append(r.scratch[:0], dst[start:]...)
		dst = jsonenc.AppendString(dst[:start], r.scratch)
	}
	for range secret.escapings {
		r.scratch = append(r.scratch[:0], dst[start:]...)
		dst = jsonenc.AppendEscaped(dst[:start], r.scratch)
	}
	return dst
}
