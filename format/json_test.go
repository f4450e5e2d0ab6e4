package format_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
)

// encode returns the JSON for one msgpack value.
func encode(t testing.TB, f *format.Formatter, value string) string {
	t.Helper()
	text := string(only(t, f, event("\x81\xa1v"+value)).Value)
	return text[len(`{"v":`) : len(text)-1]
}

func TestJSONValueRules(t *testing.T) {
	float := func(f float64) string { return string(msgp.AppendFloat64(nil, f)) }
	f := formatter(t, bareJSON)
	for value, want := range map[string]string{
		float(3): "3.0", float(0.1): "0.1", float(1e21): "1e+21", float(1e-7): "1e-07",
		float(math.Copysign(0, -1)): "-0.0",
		float(math.NaN()):           "null", float(math.Inf(-1)): "null",
		string(msgp.AppendFloat32(nil, 0.1)):           "0.10000000149011612",
		string(msgp.AppendUint64(nil, math.MaxUint64)): "18446744073709551615",
		string(msgp.AppendInt64(nil, math.MinInt64)):   "-9223372036854775808",
		"\xa9a\xffé\xe2\x82\x00\x7f\n":                 "\"a\uFFFDé\uFFFD\uFFFD\\u0000\x7f\\n\"",
		"\xc4\x02ok":                                   `"ok"`, "\xc4\x02\xff\x00": `"/wA="`, "\xd4\x05\x01": `"AQ=="`,
		"\xd7\x00\x00\x00\x00\x01\x00\x00\x00\x05":   `"1970-01-01T00:00:01.000000005Z"`,
		"\x84\x01\x01\xc0\x02\xc3\x03\x91\xa1a\x04":  `{"1":1,"null":2,"true":3,"[\"a\"]":4}`,
		"\x83\x01\x01\xa1b\x02\xa11\x03":             `{"b":2,"1":3}`,
		"\x83\xa1\xff\x01\xa1\xfe\x02\xa3\uFFFD\x03": "{\"\uFFFD\":3}",
	} {
		equal(t, encode(t, f, value), want)
	}
}

func TestNestingLimit(t *testing.T) {
	nested := func(levels int) []byte { return event("\x81\xa1v" + strings.Repeat("\x91", levels-1) + "\x01") }
	for _, name := range []string{"nested", "flattened", "json", "envelope", "gelf"} {
		f := formatter(t, keys{"format": name})
		equal(t, only(t, f, nested(128)).Flags, message.JSON)
		for _, levels := range []int{130, 1_000_000} {
			deep := only(t, f, nested(levels))
			equal(t, deep.Flags, message.JSON|message.TooDeep)
			rig.Check(t, json.Unmarshal(deep.Value, new(json.RawMessage)))
		}
	}
	equal(t, only(t, formatter(t, nil), nested(129)).Flags, message.JSON|message.TooDeep)
	inHeader := formatter(t, keys{"headers": "h={v}", "exclude_fields": "v"})
	equal(t, only(t, inHeader, event("\x81\xa1v\x81\xa1w"+strings.Repeat("\x91", 130)+"\x01")).Flags,
		message.JSON|message.TooDeep)
	// Maps as keys of maps would double their backslashes at every level.
	keysInKeys := event("\x81\xa1v" + strings.Repeat("\x81", 100) + "\xa1\"" + strings.Repeat("\x01", 100))
	between(t, len(only(t, formatter(t, bareJSON), keysInKeys).Value), 1, 999)
}

// generator makes a random value twice: as msgpack, and as encoding/json would write it.
type generator struct{ *rand.Rand }

func (g generator) text() string {
	pieces := []string{"a", "b", "word ", "eight by", ".", `"`, `\`, "\n", "\x01", "\x7f", "é", "漢", "🙂", "\xff",
		"\xe2\x82", "\xed\xa0\x80", "\xc0\xaf", "\xf4\x90\x80\x80", "<", "\u2028"}
	var text strings.Builder
	if g.IntN(40) == 0 {
		pieces[3] = strings.Repeat("long ", g.IntN(100))
	}
	for range g.IntN(1 << g.IntN(7)) {
		text.WriteString(pieces[g.IntN(1+g.IntN(len(pieces)))])
	}
	return text.String()
}

func marshal[T string | int64 | float64](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (g generator) value(dst []byte, depth int) (packed []byte, text string) {
	switch kind := g.IntN(8); {
	case depth == 0 || kind == 0 && depth < 4:
		count := g.IntN(1 << g.IntN(8-depth))
		dst = msgp.AppendMapHeader(dst, uint32(count))
		members := make([]string, count)
		for i := range members {
			key := g.text()
			dst, text = g.value(msgp.AppendString(dst, key), depth+1)
			members[i] = marshal(key) + ":" + text
		}
		return dst, "{" + strings.Join(members, ",") + "}"
	case kind == 1 && depth < 4:
		items := make([]string, g.IntN(5))
		dst = msgp.AppendArrayHeader(dst, uint32(len(items)))
		for i := range items {
			dst, items[i] = g.value(dst, depth+1)
		}
		return dst, "[" + strings.Join(items, ",") + "]"
	case kind == 2:
		n := int64(g.Uint64()) >> g.IntN(64)
		return msgp.AppendInt64(dst, n), marshal(n)
	case kind == 3:
		f := g.NormFloat64() * math.Pow(10, float64(g.IntN(60)-30))
		return msgp.AppendFloat64(dst, f), marshal(f)
	case kind == 4:
		return msgp.AppendNil(dst), "null"
	default:
		s := g.text()
		return msgp.AppendString(dst, s), marshal(s)
	}
}

// decoded is JSON as encoding/json sees it, which lets the last of duplicate keys win.
func decoded(t testing.TB, text []byte) (value any) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil || !utf8.Valid(text) {
		t.Fatalf("not valid JSON in UTF-8 (%v): %q", err, text)
	}
	return value
}

// checkKeysAreUnique compares the number of keys in the text with the number that survive decoding.
func checkKeysAreUnique(t testing.TB, text []byte) {
	t.Helper()
	again, err := json.Marshal(decoded(t, text))
	rig.Check(t, err)
	tokens := func(text []byte) (n int) {
		for decoder := json.NewDecoder(bytes.NewReader(text)); ; n++ {
			if _, err := decoder.Token(); err != nil {
				return n
			}
		}
	}
	if tokens(text) != tokens(again) {
		t.Fatalf("a key is repeated in %s", text)
	}
}

func TestEncoderAgreesWithEncodingJSON(t *testing.T) {
	plain, flat := formatter(t, bareJSON), formatter(t, keys{"format": "flattened"})
	for seed := range uint64(400) {
		packed, want := generator{rand.New(rand.NewPCG(seed, 0))}.value(nil, 0)
		got := only(t, plain, event(string(packed))).Value
		if !reflect.DeepEqual(decoded(t, got), decoded(t, []byte(want))) {
			t.Fatalf("seed %d:\n got %s\nwant %s", seed, got, want)
		}
		checkKeysAreUnique(t, got)
		checkKeysAreUnique(t, only(t, flat, event(string(packed))).Value)
	}
}

type conformanceCase struct {
	Msgpack                []string
	Nil, Bool, Array, Map  json.RawMessage
	String, Binary, Bignum *string
	Number                 json.Number
	Timestamp              []int64
	Ext                    []json.RawMessage
}

func unhex(t *testing.T, dashed string) []byte {
	data, err := hex.DecodeString(strings.NewReplacer("-", "", `"`, "").Replace(dashed))
	rig.Check(t, err)
	return data
}

func (c *conformanceCase) want(t *testing.T) string {
	switch {
	case c.Bignum != nil:
		return *c.Bignum
	case c.String != nil:
		return marshal(*c.String)
	case c.Binary != nil && utf8.Valid(unhex(t, *c.Binary)):
		return marshal(string(unhex(t, *c.Binary)))
	case c.Binary != nil:
		return marshal(base64.StdEncoding.EncodeToString(unhex(t, *c.Binary)))
	case c.Ext != nil:
		return marshal(base64.StdEncoding.EncodeToString(unhex(t, string(c.Ext[1]))))
	case c.Timestamp != nil:
		return marshal(time.Unix(c.Timestamp[0], c.Timestamp[1]).UTC().Format(time.RFC3339Nano))
	default:
		return fmt.Sprintf("%s%s%s%s%s", c.Number, c.Nil, c.Bool, c.Array, c.Map)
	}
}

// The suite is kawanet/msgpack-test-suite. It is used if it lies beside the repository.
func TestMsgpackConformance(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(rig.Root(), "..", "shared", "conformance", "msgpack-test-suite.json"))
	if err != nil {
		t.Skip("the msgpack test suite is not present")
	}
	var suite map[string][]conformanceCase
	rig.Check(t, json.Unmarshal(text, &suite))
	f, checked := formatter(t, bareJSON), 0
	for _, cases := range suite {
		for _, c := range cases {
			for _, encoding := range c.Msgpack {
				got, want := encode(t, f, string(unhex(t, encoding))), c.want(t)
				same := reflect.DeepEqual(decoded(t, []byte(got)), decoded(t, []byte(want)))
				if exact, isInteger := new(big.Int).SetString(got, 10); isInteger {
					same = exact.String() == want
				}
				if checked++; !same {
					t.Errorf("%s: got %s, want %s", encoding, got, want)
				}
			}
		}
	}
	if t.Logf("%d encodings", checked); checked == 0 {
		t.Error("the suite is empty")
	}
}
