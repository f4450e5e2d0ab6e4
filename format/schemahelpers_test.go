package format_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format"
	"kafka_go/format/schema"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
)

var schemaKinds = []*format.Kind{format.Avro, format.Protobuf}

func compile(t testing.TB, kind *format.Kind, text string) *schema.Schema {
	t.Helper()
	definition := schema.Definition{Text: schema.Text{Name: "schema", Content: text}}
	if kind == format.Protobuf {
		definition.Message = "R"
	}
	compiled, err := kind.Language.Compile(definition)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return compiled
}

// withSchema gives every topic one schema, with no framing.
func withSchema(t testing.TB, kind *format.Kind, s *schema.Schema, given keys) format.Config {
	cfg := config(t, given.With(keys{"format": kind.Name}))
	cfg.Schema.Source = format.TopicSchema{Schema: s}
	return cfg
}

// forBareRecords adds and renames nothing.
func forBareRecords(t testing.TB, kind *format.Kind, s *schema.Schema) *format.Formatter {
	cfg := withSchema(t, kind, s, nil)
	cfg.Schema.BareRecord = true
	return format.New(cfg)
}

// detailOf returns why a message is a dead letter, or nothing if it is none.
func detailOf(m sent) string {
	if m.Flags&message.TooWide == 0 {
		return ""
	}
	detail, _ := m.Headers.Last(message.HeaderDeadLetterDetail)
	return cmp.Or(string(detail), "it outgrew its allowance")
}

// shown returns a value as JSON with sorted keys, or else the dead letter's detail.
func shown(t testing.TB, s *schema.Schema, m sent) string {
	t.Helper()
	if detail := detailOf(m); detail != "" {
		return detail
	}
	text, err := s.Decode(m.Value, false)
	rig.Check(t, err)
	return sortedJSON(t, text)
}

func sortedJSON(t testing.TB, text []byte) string {
	t.Helper()
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	rig.Check(t, decoder.Decode(&value))
	var sorted bytes.Buffer
	encoder := json.NewEncoder(&sorted)
	encoder.SetEscapeHTML(false)
	rig.Check(t, encoder.Encode(value))
	return string(bytes.TrimSpace(sorted.Bytes()))
}

// chance is two streams. One decides a record's structure and another its scalars, so that records share shapes.
type chance struct {
	structure, scalars *rand.Rand
	// These say what was put in the record on purpose.
	misfit   string // It is the path of a value that does not fit, if there is one.
	unplaced int
}

// spoils decides whether the value at path is to be the record's misfit.
func (c *chance) spoils(path string) bool {
	if c.misfit != "" || c.scalars.IntN(100) != 0 {
		return false
	}
	c.misfit = path
	return true
}

func oneOf[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// anyInteger favours the ends of a range of so many bits, and the sizes at which encodings change.
func anyInteger(r *rand.Rand, bits int) int64 {
	edge := int64(1)<<r.IntN(bits) - 1
	return oneOf(r, 0, edge, -edge-1, int64(r.Uint64())>>(64-bits), int64(r.IntN(300)))
}

func anyText(r *rand.Rand) string {
	return oneOf(r, "", "a", "é\"\n", "42", "sixteen bytes ok", "sixteen bytes é") +
		string(bytes.Repeat([]byte("x"), oneOf(r, 0, 0, 0, 15, 47, 63, 64, 127, 128, 300, 20_000)))
}

func packedText(text string) []byte { return msgp.AppendString(nil, text) }

// packedMap takes the entries in any order.
func packedMap(r *rand.Rand, entries [][]byte) []byte {
	r.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	return append(msgp.AppendMapHeader(nil, uint32(len(entries))), slices.Concat(entries...)...)
}

// checkGenerated formats records of a few shapes. generate returns one, and a check of its value.
func checkGenerated(t *testing.T, f *format.Formatter, seed uint64,
	generate func(*chance) (record []byte, check func(value []byte)),
) (misfits int) {
	t.Helper()
	var chunk []byte
	var made []*chance
	var checks []func([]byte)
	scalars, unplaced := rand.New(rand.NewPCG(seed, 1)), 0
	for range 24 {
		c := &chance{structure: rand.New(rand.NewPCG(seed, 2+scalars.Uint64N(4))), scalars: scalars}
		record, check := generate(c)
		chunk, made, checks = append(chunk, event(string(record))...), append(made, c), append(checks, check)
	}
	result := f.Format("tag", chunk)
	all := messages(result)
	equal(t, len(all), len(made))
	for i, m := range all {
		if made[i].misfit != "" {
			contains(t, detailOf(m), fmt.Sprintf("field %s is ", made[i].misfit))
			misfits++
		} else if equal(t, detailOf(m), ""); !t.Failed() {
			checks[i](m.Value)
			unplaced += made[i].unplaced
		}
	}
	for _, topic := range result.Unplaced {
		unplaced -= topic.Count
	}
	equal(t, unplaced, 0)
	checkSameResult(t, f.Worker(), f.WorkerWithoutShapes(), "tag", chunk)
	return misfits
}

// fuzzSchema checks that whatever is written can be read, and that shapes change nothing.
func fuzzSchema(f *testing.F, kind *format.Kind, isReadersLimit func(error) bool) {
	bare, full := withSchema(f, kind, nil, nil), withSchema(f, kind, nil, keys{"exclude_fields": "**.pw"})
	bare.Schema.BareRecord = true
	f.Fuzz(func(t *testing.T, text string, first, second []byte) {
		s, err := kind.Language.Compile(schema.Definition{Text: schema.Text{Content: text}, OnlyToDecode: true})
		if err != nil {
			s = kind.Language.LogRecord()
		}
		chunk := slices.Concat(bytes.Repeat(event(string(first)), 2), event(string(second)))
		for _, cfg := range []format.Config{bare, full} {
			cfg.Schema.Source = format.TopicSchema{Schema: s, Framed: true, ID: 7}
			formatter := format.New(cfg)
			checkSameResult(t, formatter.Worker(), formatter.WorkerWithoutShapes(), "tag", chunk)
			all := messages(formatter.Format("tag", chunk))
			equal(t, len(all), format.Count(chunk))
			for _, m := range all {
				if detailOf(m) != "" {
					checkKeysAreUnique(t, m.Value)
				} else if _, err := s.Decode(m.Value, true); err != nil && !isReadersLimit(err) {
					t.Errorf("%x cannot be read: %v", m.Value, err)
				}
			}
		}
	})
}
