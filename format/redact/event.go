package redact

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
)

// maxDepth bounds the recursion. It is well past the depth at which a record becomes a dead letter.
const maxDepth = 8 * msgpack.MaxDepth

// Redactor replaces the secrets in the maps of one chunk after another. It is for one goroutine at a time.
type Redactor struct {
	searcher searcher
	replacer replacer
	hmacKey  func() string
	// searchesNumbers is set if a rule can match a number, and findsKeys if private keys are sought.
	searchesNumbers, findsKeys bool

	counts       Counts
	harmlessKeys recentNames
	repeats      [16]repeatedMap
	openKey      openKey

	// A map's header counts entries, not bytes, so a value can be swapped for another where it lies.
	source []byte
	copied int // This much of source has been copied to out, or replaced.
	out    []byte

	text, number []byte // These are scratch space.
}

// New returns a Redactor for cfg.
func New(cfg *Config) *Redactor {
	r := &Redactor{
		replacer: replacer{with: cfg.With}, hmacKey: cfg.HMACKey,
		searchesNumbers: cfg.Regex != nil || slices.Contains(cfg.Patterns, Card),
		findsKeys:       slices.Contains(cfg.Patterns, PrivateKey),
	}
	r.searcher.init(cfg)
	return r
}

// StartChunk forgets the last chunk, so that the same chunk and key always give the same bytes.
func (r *Redactor) StartChunk() {
	r.counts, r.openKey = Counts{}, openKey{}
	for i := range r.repeats {
		r.repeats[i].original = nil
	}
	if r.hmacKey != nil {
		r.replacer.useKey(r.hmacKey())
	}
}

// Counts returns the replacements since StartChunk.
func (r *Redactor) Counts() Counts { return r.counts }

// Rewrite returns a checked msgpack map without its secrets, or nil if it has none. The result is valid until the
// next call, and value must stay as it is until the next chunk.
func (r *Redactor) Rewrite(value []byte) []byte { return r.rewrite(value, 0) }

// RewritePart is Rewrite for any checked value that is only a part of a record, such as a span's name or attributes.
// It keeps no reference to the value.
func (r *Redactor) RewritePart(value []byte) []byte { return r.rewrite(value, 1) }

func (r *Redactor) rewrite(value []byte, depth int) []byte {
	r.source, r.copied, r.out = value, 0, r.out[:0]
	r.value(0, depth)
	if r.copied == 0 {
		return nil
	}
	r.copyUpTo(len(value))
	return r.out
}

func (r *Redactor) copyUpTo(at int) {
	r.out, r.copied = append(r.out, r.source[r.copied:at]...), at
}

// swap puts text in place of the value from start to end. A binary value stays binary, and any other becomes a string.
func (r *Redactor) swap(start, end int, text []byte) {
	r.copyUpTo(start)
	if msgpack.KindOf(r.source[start:]) == msgpack.Binary {
		r.out = msgp.AppendBytes(r.out, text)
	} else {
		r.out = msgp.AppendStringFromBytes(r.out, text)
	}
	r.copied = end
}

// value redacts the value at start, which is inside depth containers, and returns its end.
func (r *Redactor) value(start, depth int) (end int) {
	size, body := msgpack.Header(r.source[start:])
	at := len(r.source) - len(body)
	switch kind := msgpack.KindOf(r.source[start:]); {
	case msgpack.IsText(kind):
		r.redactText(start, at+size, body[:size])
		return at + size
	case !msgpack.IsContainer(kind):
		r.redactScalar(start, at+size, kind)
		return at + size
	case depth >= maxDepth:
		return r.replaceWhole(start, Limit)
	case kind == msgpack.Map:
		return r.entries(at, size, depth+1)
	default:
		for range size {
			at = r.value(at, depth+1)
		}
		return at
	}
}

// entries redacts the count entries of a map that start at at, and returns their end.
func (r *Redactor) entries(at, count, depth int) int {
	var renamed map[string]int
	for range count {
		keyStart, isSecret := at, false
		var name []byte
		if first := r.source[at]; msgpack.IsShortString(first) {
			name = r.source[at+1 : at+1+int(first&0x1f)]
		}
		if r.harmlessKeys.has(name) {
			at += 1 + len(name)
		} else {
			name, _ = msgpack.StringOf(r.source[at:])
			isSecret = r.searcher.names.matches(name)
			at = r.key(keyStart, depth, isSecret, &renamed)
		}

		switch kind := msgpack.KindOf(r.source[at:]); {
		case isSecret:
			at = r.replaceWhole(at, Key)
		case kind == msgpack.String && depth == 1 && r.findsKeys:
			at = r.line(name, at)
		case kind == msgpack.Map && depth == 1:
			at = r.repeatableMap(name, at)
		case kind == msgpack.Binary && isBinaryID(name, msgpack.Payload(r.source[at:])):
			at += msgpack.Skip(r.source[at:])
		default:
			at = r.value(at, depth)
		}
	}
	return at
}

// key redacts the key at start, and returns its end. Keys of one map that come out equal are numbered, with the help
// of renamed, so that no value is lost.
func (r *Redactor) key(start, depth int, isSecret bool, renamed *map[string]int) (end int) {
	name, isText := msgpack.StringOf(r.source[start:])
	if msgpack.IsContainer(msgpack.KindOf(r.source[start:])) {
		return r.value(start, depth)
	}
	end = start + msgpack.Skip(r.source[start:])
	if !isText {
		name = r.scalarText(r.source[start:end])
	}
	secrets := r.searcher.find(name)
	if len(secrets) == 0 {
		if isText && !isSecret {
			r.harmlessKeys.add(name)
		}
		return end
	}
	r.text = r.replacer.appendReplaced(r.text[:0], name, secrets, &r.counts)
	if *renamed == nil {
		*renamed = map[string]int{}
	}
	(*renamed)[string(r.text)]++
	if n := (*renamed)[string(r.text)]; n > 1 {
		r.text = strconv.AppendInt(append(r.text, '_'), int64(n), 10)
	}
	r.swap(start, end, r.text)
	return end
}

// isBinaryID reports whether a value is OpenTelemetry's trace or span id, whose random bytes could look like anything.
func isBinaryID(name, data []byte) bool {
	return (string(name) == "trace_id" && len(data) == 16 || string(name) == "span_id" && len(data) == 8) &&
		!utf8.Valid(data)
}

// redactText redacts the string or binary value from start to end.
func (r *Redactor) redactText(start, end int, text []byte) {
	secrets := r.searcher.find(text)
	if len(secrets) > 0 {
		r.replaceIn(start, end, text, secrets)
	}
}

func (r *Redactor) replaceIn(start, end int, text []byte, secrets []span) {
	r.text = r.replacer.appendReplaced(r.text[:0], text, secrets, &r.counts)
	r.swap(start, end, r.text)
}

// redactScalar replaces the whole of a number or an extension, if there is a secret in it.
func (r *Redactor) redactScalar(start, end int, kind msgpack.Kind) {
	const sizeOf64Bits = 9 // No card number fits in fewer.
	if kind != msgpack.Ext && (!r.searchesNumbers || r.searcher.regex == nil && end-start < sizeOf64Bits) {
		return
	}
	secrets := r.searcher.find(r.scalarText(r.source[start:end]))
	if len(secrets) > 0 {
		r.replaceWhole(start, secrets[0].rule)
	}
}

// scalarText returns what is to be searched of a scalar that is not text. It is valid until the next call.
func (r *Redactor) scalarText(value []byte) []byte {
	switch msgpack.KindOf(value) {
	case msgpack.Ext:
		if _, isTime := msgpack.ExtensionTime(msgpack.Payload(value)); isTime {
			return nil
		}
		return msgpack.Payload(value)[1:]
	case msgpack.Float:
		const smallestCard = 1e12
		if r.searcher.regex == nil && math.Abs(msgpack.FloatOf(value)) < smallestCard {
			return nil
		}
	case msgpack.Nil, msgpack.Bool:
		return nil
	}
	r.number = bytes.TrimSuffix(jsonenc.AppendScalar(r.number[:0], value), []byte(".0"))
	return r.number
}

// replaceWhole replaces the value at start, whatever its kind, and returns its end.
func (r *Redactor) replaceWhole(start int, rule Rule) (end int) {
	value, _ := msgpack.Cut(r.source[start:])
	secret := value
	switch msgpack.KindOf(value) {
	case msgpack.String, msgpack.Binary:
		secret = msgpack.Payload(value)
	case msgpack.Int, msgpack.Uint, msgpack.Float, msgpack.Bool:
		// A number has the digest that it has in text.
		r.number = bytes.TrimSuffix(jsonenc.AppendScalar(r.number[:0], value), []byte(".0"))
		secret = r.number
	}
	r.counts[rule]++
	r.text = r.replacer.appendFor(r.text[:0], secret)
	r.swap(start, start+len(value), r.text)
	return start + len(value)
}
