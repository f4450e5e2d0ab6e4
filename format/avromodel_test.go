package format_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"
	"github.com/twmb/avro"

	"kafka_go/format"
	"kafka_go/test/rig"
)

// avroType is a generated type. Its value returns msgpack, and what the library must decode from our encoding of it.
type avroType struct {
	text  string
	value func(c *chance, path string) (packed []byte, want any)
	// A default, if the type has one, and what it decodes to.
	defaultText string
	defaultWant any
}

// avroGenerator makes a schema.
type avroGenerator struct {
	*rand.Rand
	names int
	named []avroType // These refer to the named types so far.
}

func (g *avroGenerator) name() string {
	g.names++
	return fmt.Sprintf("%sT%d", oneOf(g.Rand, "a.", "a.b."), g.names)
}

// avroScalar picks among the forms of a value. In a union it keeps to the first, the natural one, since another branch
// could take any other.
func avroScalar(text string, inUnion bool, value func(r *rand.Rand) (forms [][]byte, want any)) avroType {
	return avroType{text: text, value: func(c *chance, path string) ([]byte, any) {
		forms, want := value(c.scalars)
		switch {
		case inUnion:
			return forms[0], want
		case text != `"string"` && c.spoils(path):
			return []byte("\xd4\x05a"), nil
		default:
			return oneOf(c.scalars, forms...), want
		}
	}}
}

func integerForms(n int64) [][]byte {
	forms := [][]byte{msgp.AppendInt64(nil, n), packedText(strconv.FormatInt(n, 10))}
	if n >= 0 {
		forms = append(forms, msgp.AppendUint64(nil, uint64(n)))
	}
	if n > -1<<53 && n < 1<<53 {
		forms = append(forms, msgp.AppendFloat64(nil, float64(n)))
	}
	return forms
}

func anyTime(r *rand.Rand) (at time.Time, forms [][]byte) {
	at = time.Unix(r.Int64N(8e9)-4e9, r.Int64N(1e9)).UTC()
	zoned := at.In(time.FixedZone("", (r.IntN(96)-48)*900))
	return at, [][]byte{msgp.AppendTimeExt(nil, at), packedText(zoned.Format(time.RFC3339Nano))}
}

// primitive returns a type of a family. Those of different families can share a union.
func (g *avroGenerator) primitive(family int, inUnion bool) (t avroType) {
	switch family {
	case 0:
		t = avroScalar(`"boolean"`, inUnion, func(r *rand.Rand) ([][]byte, any) {
			b := r.IntN(2) == 0
			return [][]byte{msgp.AppendBool(nil, b), packedText(strconv.FormatBool(b))}, b
		})
		t.defaultText, t.defaultWant = "true", true
	case 1:
		t = avroScalar(`"int"`, inUnion, func(r *rand.Rand) ([][]byte, any) {
			n := anyInteger(r, 32)
			return integerForms(n), int32(n)
		})
		t.defaultText, t.defaultWant = "-7", int32(-7)
	case 2:
		t = avroScalar(`"double"`, inUnion, func(r *rand.Rand) ([][]byte, any) {
			f := oneOf(r, 0, r.NormFloat64(), math.MaxFloat64, math.SmallestNonzeroFloat64)
			return [][]byte{msgp.AppendFloat64(nil, f), packedText(strconv.FormatFloat(f, 'e', -1, 64))}, f
		})
		t.defaultText, t.defaultWant = "1.5", 1.5
	case 3:
		t = avroScalar(`"string"`, inUnion, func(r *rand.Rand) ([][]byte, any) {
			if n := anyInteger(r, 64); !inUnion && r.IntN(4) == 0 {
				return integerForms(n)[:2], strconv.FormatInt(n, 10)
			}
			text := anyText(r)
			return [][]byte{packedText(text), msgp.AppendBytes(nil, []byte(text))}, text
		})
		t.defaultText, t.defaultWant = `"é"`, "é"
	case 4:
		t = avroScalar(`"bytes"`, inUnion, func(r *rand.Rand) ([][]byte, any) {
			data := []byte("\xff" + anyText(r))
			return [][]byte{msgp.AppendBytes(nil, data), packedText(string(data))}, data
		})
		t.defaultText, t.defaultWant = `"\u00ff"`, []byte{0xff}
	default:
		units := map[string]time.Duration{"millis": time.Millisecond, "micros": time.Microsecond, "nanos": 1}
		name := oneOf(g.Rand, "millis", "micros", "nanos")
		text := `{"type":"long","logicalType":"timestamp-` + name + `"}`
		t = avroScalar(text, inUnion, func(r *rand.Rand) ([][]byte, any) {
			at, forms := anyTime(r)
			at = at.Truncate(units[name])
			return append(forms, msgp.AppendInt64(nil, at.UnixNano()/int64(units[name]))), at
		})
		t.defaultText, t.defaultWant = "0", time.Unix(0, 0).UTC()
	}
	return t
}

func (g *avroGenerator) rarerScalar() avroType {
	switch g.IntN(8) {
	case 0:
		return avroScalar(`"long"`, false, func(r *rand.Rand) ([][]byte, any) {
			n := anyInteger(r, 64)
			return integerForms(n), n
		})
	case 1:
		return avroScalar(`"float"`, false, func(r *rand.Rand) ([][]byte, any) {
			f := r.NormFloat64()
			return [][]byte{msgp.AppendFloat64(nil, f), msgp.AppendFloat32(nil, float32(f))}, float32(f)
		})
	case 2:
		text := `{"type":"enum","name":"` + g.name() + `","symbols":["A","b","Cc"]}`
		return avroScalar(text, false, func(r *rand.Rand) ([][]byte, any) {
			symbol := oneOf(r, "A", "b", "Cc")
			return [][]byte{packedText(symbol), packedText(strings.ToUpper(symbol))}, symbol
		})
	case 3:
		return avroScalar(`{"type":"fixed","name":"`+g.name()+`","size":3}`, false, func(r *rand.Rand) ([][]byte, any) {
			data := []byte{byte(r.Uint32()), 0, 0xff}
			return [][]byte{msgp.AppendBytes(nil, data), packedText(fmt.Sprintf("%x", data))}, data
		})
	case 4:
		return avroScalar(`{"type":"int","logicalType":"date"}`, false, func(r *rand.Rand) ([][]byte, any) {
			days := r.Int64N(200_000) - 100_000
			at := time.Unix(days*86400, 0).UTC()
			return append(integerForms(days), packedText(at.Format(time.DateOnly))), at
		})
	case 5:
		return avroScalar(`{"type":"long","logicalType":"time-micros"}`, false, func(r *rand.Rand) ([][]byte, any) {
			at := time.UnixMicro(r.Int64N(86400e6)).UTC()
			forms := append(integerForms(at.UnixMicro()), packedText(at.Format("15:04:05.999999")))
			return forms, time.Duration(at.UnixNano())
		})
	default:
		scale, base := g.IntN(6), oneOf(g.Rand, `"bytes"`, `"fixed","size":9,"name":"`+g.name()+`"`)
		text := fmt.Sprintf(`{"type":%s,"logicalType":"decimal","precision":20,"scale":%d}`, base, scale)
		return avroScalar(text, false, func(r *rand.Rand) ([][]byte, any) {
			unscaled := anyInteger(r, 64)
			want := big.NewRat(unscaled, int64(math.Pow10(scale)))
			return [][]byte{packedText(want.FloatString(scale + r.IntN(2))),
				packedText(fmt.Sprintf("%de-%d", unscaled, scale))}, want.RatString()
		})
	}
}

func (g *avroGenerator) anyType(depth int) avroType {
	switch kind := g.IntN(12); {
	case kind < 3 || depth > 3:
		return g.primitive(g.IntN(6), false)
	case kind < 6:
		return g.rarerScalar()
	case kind == 6:
		return g.collection("array", depth)
	case kind == 7:
		return g.collection("map", depth)
	case kind == 8 && len(g.named) > 0:
		return oneOf(g.Rand, g.named...)
	case kind < 10:
		return g.record(depth)
	default:
		return g.union(depth)
	}
}

func (g *avroGenerator) collection(kind string, depth int) avroType {
	inner := g.anyType(depth + 1)
	if kind == "array" {
		value := func(c *chance, path string) ([]byte, any) {
			count := c.structure.IntN(4)
			packed, want := msgp.AppendArrayHeader(nil, uint32(count)), []any{}
			for i := range count {
				item, wanted := inner.value(c, fmt.Sprintf("%s[%d]", path, i))
				packed, want = append(packed, item...), append(want, wanted)
			}
			return packed, want
		}
		return avroType{`{"type":"array","items":` + inner.text + `}`, value, "[]", []any{}}
	}
	value := func(c *chance, path string) ([]byte, any) {
		var entries [][]byte
		want := map[string]any{}
		for _, key := range []string{"", "k", "é.x"}[c.structure.IntN(4):] {
			item, wanted := inner.value(c, path+"."+key)
			entries, want[key] = append(entries, append(packedText(key), item...)), wanted
		}
		return packedMap(c.structure, entries), want
	}
	return avroType{`{"type":"map","values":` + inner.text + `}`, value, "{}", map[string]any{}}
}

func (g *avroGenerator) union(depth int) avroType {
	null := avroType{text: `"null"`, value: func(*chance, string) ([]byte, any) { return []byte{0xc0}, nil }}
	branches := []avroType{null}
	for _, family := range g.Perm(6)[:g.IntN(4)] {
		branches = append(branches, g.primitive(family, true))
	}
	scalars := branches
	if len(branches) == 1 { // A string beside it would take a record that does not fit.
		branches = append(branches, g.record(depth))
	}
	var texts []string
	for _, i := range g.Perm(len(branches)) {
		texts = append(texts, branches[i].text)
	}
	return avroType{text: "[" + strings.Join(texts, ",") + "]", value: func(c *chance, path string) ([]byte, any) {
		if len(scalars) == 1 {
			return oneOf(c.structure, branches...).value(c, path)
		}
		return oneOf(c.scalars, scalars...).value(c, path)
	}}
}

func (g *avroGenerator) record(depth int) avroType {
	name, types := g.name(), make([]avroType, 1+g.IntN(5))
	var texts []string
	var self avroType
	for i := range types {
		if i > 0 && g.IntN(10) == 0 {
			types[i] = avroType{text: `["null","` + name + `"]`, value: func(c *chance, path string) ([]byte, any) {
				if strings.Count(path, ".") > 5 || c.structure.IntN(2) == 0 {
					return []byte{0xc0}, nil
				}
				return self.value(c, path)
			}}
		} else if types[i] = g.anyType(depth + 1); g.IntN(2) == 0 {
			types[i].defaultText = ""
		}
		text := fmt.Sprintf(`{"name":"f%d","aliases":["old%[1]d"],"type":%s`, i, types[i].text)
		if types[i].defaultText != "" {
			text += `,"default":` + types[i].defaultText
		}
		texts = append(texts, text+"}")
	}
	self.text = `{"type":"record","name":"` + name + `","fields":[` + strings.Join(texts, ",") + `]}`
	self.value = func(c *chance, path string) ([]byte, any) {
		var entries [][]byte
		want := map[string]any{}
		for i, t := range types {
			field, key := fmt.Sprint("f", i), fmt.Sprint(oneOf(c.structure, "f", "f", "old"), i)
			if mayBeMissing := t.defaultText != "" || t.text[0] == '['; mayBeMissing && c.structure.IntN(3) == 0 {
				if want[field] = nil; t.defaultText != "" {
					want[field] = t.defaultWant
				}
				continue
			}
			item, wanted := t.value(c, strings.TrimPrefix(path+"."+key, "."))
			entries, want[field] = append(entries, append(packedText(key), item...)), wanted
		}
		if c.structure.IntN(4) == 0 {
			entries, c.unplaced = append(entries, []byte("\xa7unknown\x91\x01")), c.unplaced+1
		}
		return packedMap(c.structure, entries), want
	}
	g.named = append(g.named, avroType{text: `"` + name + `"`, value: self.value})
	return self
}

// withPlainDecimals makes a decoded value comparable.
func withPlainDecimals(value any) any {
	switch v := value.(type) {
	case *big.Rat:
		return v.RatString()
	case []any:
		for i := range v {
			v[i] = withPlainDecimals(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = withPlainDecimals(v[key])
		}
	}
	return value
}

func TestAvroAgreesWithTheLibrarysDecoder(t *testing.T) {
	misfits := 0
	for seed := range uint64(150) {
		root := (&avroGenerator{Rand: rand.New(rand.NewPCG(seed, 0))}).record(0)
		f, reader := forBareRecords(t, format.Avro, compile(t, format.Avro, root.text)), avro.MustParse(root.text)
		misfits += checkGenerated(t, f, seed, func(c *chance) ([]byte, func([]byte)) {
			record, want := root.value(c, "")
			return record, func(value []byte) {
				var got any
				rest, err := reader.Decode(value, &got)
				rig.Check(t, err)
				if got = withPlainDecimals(got); len(rest) > 0 || !reflect.DeepEqual(got, want) {
					t.Errorf("\n got %.80v and %d more bytes\nwant %.80v", got, len(rest), want)
				}
			}
		})
		if t.Failed() {
			t.Fatalf("with seed %d and %s", seed, root.text)
		}
	}
	between(t, misfits, 20, 1000)
}
