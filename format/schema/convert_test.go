package schema_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/schema"
)

// FuzzText holds our parsers, which allocate nothing, to the standard library's.
func FuzzText(f *testing.F) {
	for text := range strings.FieldsSeq(`0 -0 007 -9223372036854775808 9223372036854775808 1.5e-3 1e 1. 2024-02-29
		2026-02-29 2026-13-01 0000-01-01T00:00:00Z 2026-06-09T17:33:22.1234567891-05:30 2026-06-09T17:60:22Z`) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value := msgp.AppendString(nil, text)

		want, err := strconv.ParseInt(text, 10, 64)
		isJSON := json.Valid([]byte(text))
		if got, ok := schema.Int64(value); ok != (err == nil && isJSON) || ok && got != want {
			t.Errorf("%q: got the integer %d (%v), want %d (%v)", text, got, ok, want, err)
		}
		wantFloat, err := strconv.ParseFloat(text, 64)
		if got, ok := schema.Float64(value); ok && (err != nil || !isJSON || got != wantFloat) {
			t.Errorf("%q: got the float %v, want %v (%v)", text, got, wantFloat, err)
		}
		date, err := time.Parse(time.DateOnly, text)
		if got, ok := schema.Date(value); ok != (err == nil) || ok && got*24*60*60 != date.Unix() {
			t.Errorf("%q: got the day %d (%v), want %v (%v)", text, got, ok, date, err)
		}
		// Each takes a few spellings that the other does not, but both take what the library would write.
		at, err := time.Parse(time.RFC3339Nano, text)
		_, unwritable := at.MarshalText()
		isUsual := err == nil && unwritable == nil && at.Format(time.RFC3339Nano) == text
		if got, ok := schema.Time(value); !ok && isUsual || ok && err == nil && !got.UTC().Equal(at) {
			t.Errorf("%q: got the time %v (%v), want %v", text, got.UTC(), ok, at)
		}
	})
}
