package filter

import "strings"

// requiredText is text that any JSON holding a match for a pattern must contain, unless it has \u escapes.
// The empty one is in all text.
type requiredText struct {
	text   string
	rarest int // This is the index of the byte that is searched for.
}

const (
	// commonBytes are those of typical JSON logs, the most common last.
	commonBytes = "kvybw_fgphmcudl.-0123456789 rsnioate"
	// distinctive is a length at which a text is seldom found by chance.
	distinctive = 6
)

// orFrom returns n, or a text from an earlier step's glob if that is as good. Preferring the earlier lets
// all of kubernetes.* share one.
func (n requiredText) orFrom(glob string) requiredText {
	// A wildcard ends a run, and so does any character that has a short escape in JSON.
	endsRun := func(r rune) bool { return r < ' ' || strings.ContainsRune(`"\/`, r) }
	for run := range strings.FieldsFuncSeq(glob, endsRun) {
		if len(run) >= min(len(n.text), distinctive) {
			n = newRequiredText(run)
		}
	}
	return n
}

func newRequiredText(text string) requiredText {
	n := requiredText{text: text}
	for i := range len(text) {
		if strings.IndexByte(commonBytes, text[i]) < strings.IndexByte(commonBytes, text[n.rarest]) {
			n.rarest = i
		}
	}
	return n
}

// isIn is strings.Contains, which is several times slower here because it looks for the first byte, however common.
func (n requiredText) isIn(text string) bool {
	if n.text == "" {
		return true
	}
	for len(text) >= len(n.text) {
		start := strings.IndexByte(text[n.rarest:], n.text[n.rarest])
		if start < 0 {
			return false
		}
		if strings.HasPrefix(text[start:], n.text) {
			return true
		}
		text = text[start+1:]
	}
	return false
}
