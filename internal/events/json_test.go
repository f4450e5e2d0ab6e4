package events

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"
)

// modelValue converts the decoder's next value, which is valid, in the plainest way.
func modelValue(decoder *json.Decoder) []byte {
	token, _ := decoder.Token()
	switch token := token.(type) {
	case json.Delim:
		var body []byte
		var count uint32
		for ; decoder.More(); count++ {
			body = append(body, modelValue(decoder)...)
		}
		_, _ = decoder.Token()
		if token == '{' {
			return append(msgp.AppendMapHeader(nil, count/2), body...)
		}
		return append(msgp.AppendArrayHeader(nil, count), body...)
	case json.Number:
		return appendNumber(nil, token.String(), !strings.ContainsAny(token.String(), ".eE"))
	default:
		scalar, _ := msgp.AppendIntf(nil, token)
		return scalar
	}
}

func FuzzJSONAgreesWithTheStandardLibrary(f *testing.F) {
	many := func(count int, last string) string { return "[" + strings.Repeat("1,", count-1) + last + "]" }
	deep := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, value := range []string{
		`"a"`, `"\"\\\/\b\f\n\r\té\u00e9\ud83d\ude00"`, `"\ud83d"`, `"\ud83d\u0041"`, `"\ude00\ud83d\ude00"`, `"\u12"`,
		`"\u+123"`, `"\x"`, "\"\t\"", `"open`, `"\n` + strings.Repeat("x", 300) + `"`, `true`, `false`, `null`, `nul`,
		`0`, `-0`, `01`, `-`, `1.`, `.5`, `1.5e-3`, `1e`, `1E+400`, `18446744073709551616`, `-9223372036854775808`,
		`[]`, `[,]`, `[1,]`, `[1 2]`, ` { "a" : 1 , "a" : { } } `, `{"a":1,}`, `{1:2}`, `{"a"}`, `1}x`, "1}\x00",
		many(15, "2"), many(16, many(70000, many(16, "3"))+","+many(17, "4")), deep(maxDepth - 1), deep(maxDepth),
	} {
		f.Add([]byte(`{"k":` + value + `}`))
	}
	f.Add([]byte(`[1]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		at, want := time.Unix(1, 2), []byte("before")
		wantOK := json.Valid(text) && bytes.TrimSpace(text)[0] == '{'
		if wantOK {
			decoder := json.NewDecoder(bytes.NewReader(text))
			decoder.UseNumber()
			want = append(AppendHeader(want, at), modelValue(decoder)...)
		}
		got, ok := AppendJSON([]byte("before"), at, text)
		if ok != wantOK || utf8.Valid(text) && !bytes.Equal(got, want) {
			t.Errorf("%.200q: got %v and %.200x, want %v and %.200x", text, ok, got, wantOK, want)
		}
	})
}

func TestNumbersKeepTheirKindAndBytesTheirValue(t *testing.T) {
	got, _ := AppendJSON(nil, time.Unix(1, 2), []byte("{\"\xff\":[18446744073709551615,-1,1.0]}"))
	want := append(AppendHeader(nil, time.Unix(1, 2)),
		"\x81\xa1\xff\x93\xcf\xff\xff\xff\xff\xff\xff\xff\xff\xff\xcb\x3f\xf0\x00\x00\x00\x00\x00\x00"...)
	if !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
