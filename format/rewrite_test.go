package format_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"kafka_go/format"
	"kafka_go/format/chunk"
)

// hider replaces the string "secret" with the name of the part that it is in.
type hider struct{ out []byte }

func (h *hider) Rewrite(part chunk.Part, value []byte) []byte {
	const secret = "\xa6secret"
	if !bytes.Contains(value, []byte(secret)) {
		return nil
	}
	with := map[chunk.Part]string{chunk.Record: "\xa3rec", chunk.Metadata: "\xa4meta", chunk.Group: "\xa5group"}[part]
	h.out = append(h.out[:0], strings.ReplaceAll(string(value), secret, with)...)
	return h.out
}

func hiding(t *testing.T, given keys) format.Worker {
	cfg := config(t, given)
	cfg.NewRewriter = func() chunk.Rewriter { return &hider{} }
	return format.New(cfg).Worker()
}

// chunkWith has records that hold these values, in scalars and in a map that repeats, between some that do not.
func chunkWith(inRecord, inMetadata, inGroup string) []byte {
	record := fmt.Sprintf(`{"log":%[1]q,"p":%[1]q,"h":{"x":%[1]q},"k":{"ns":%[1]q,"pod":%[1]q}}`, inRecord)
	events := slices.Concat(
		bytes.Repeat(withMetadata(`{}`, record), 4),
		withMetadata(`{}`, `{"log":"harmless"}`),
		bytes.Repeat(withMetadata(fmt.Sprintf(`{"m":%q}`, inMetadata), record), 4),
	)
	return slices.Concat(events, inAGroup(fmt.Sprintf(`{"g":%q}`, inGroup), events))
}

func TestEverythingReadsTheRewrittenEvent(t *testing.T) {
	original, rewritten := chunkWith("secret", "secret", "secret"), chunkWith("rec", "meta", "group")
	for _, given := range shapeSensitive {
		w, plain := hiding(t, given), formatter(t, given)
		for range 2 { // The shapes are known the second time.
			equal(t, fmt.Sprint(messages(w.Format("a.b", original))),
				fmt.Sprint(messages(plain.Format("a.b", rewritten))))
		}
	}
	equal(t, string(original), string(chunkWith("secret", "secret", "secret")))
}

func TestRewritingKeepsThePlaceOfDamage(t *testing.T) {
	whole, w, plain := chunkWith("secret", "secret", "secret"), hiding(t, nil), formatter(t, nil)
	for end := range whole {
		got, want := w.Format("tag", whole[:end:end]), plain.Format("tag", whole[:end:end])
		equal(t, fmt.Sprint(len(messages(got)), got.Damage), fmt.Sprint(len(messages(want)), want.Damage))
		lacks(t, fmt.Sprint(messages(got)), "secret")
	}
}
