package textfile

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestLines(t *testing.T) {
	const limit = 1 << 20
	longest := strings.Repeat("x", limit)
	const tooLong = "error: line 2 is longer than 1 MiB"
	for name, c := range map[string]struct {
		input io.Reader
		want  []string
	}{
		"empty":        {strings.NewReader(""), nil},
		"as saved":     {strings.NewReader("\uFEFFa\r\n\nb\rc\nlast"), []string{"a", "", "b\rc", "last"}},
		"at the limit": {strings.NewReader(longest + "\r\nb\n" + longest), []string{longest, "b", longest}},
		"just past it": {strings.NewReader("a\n" + longest + "x\nb\n"), []string{"a", tooLong}},
		"far past it":  {strings.NewReader("a\n" + longest + "\r" + longest), []string{"a", tooLong}},
		"failed read": {
			io.MultiReader(strings.NewReader("one\ntw"), iotest.ErrReader(errors.New("gone"))),
			[]string{"one", "error: gone"},
		},
	} {
		var got []string
		for line, err := range Lines(c.input, limit) {
			if err != nil {
				line = []byte("error: " + err.Error())
			}
			got = append(got, string(line))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %.40q, want %.40q", name, got, c.want)
		}
	}
}
