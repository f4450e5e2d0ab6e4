package severity

// class is a set of kinds of character.
type class uint8

const (
	digit class = 1 << iota
	upper
	lower
	space     // This is a space or a tab.
	inTime    // This is what joins the numbers of a date and time.
	inName    // This is what joins the words of a key, a thread's name or a logger's.
	separator // This is what loggers put between the parts of a line's prefix.

	letter = upper | lower
)

var classes = func() (table [256]class) {
	for kind, members := range map[class]string{
		digit: "0123456789", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", lower: "abcdefghijklmnopqrstuvwxyz",
		space: " \t", inTime: "-/:.,+TZ", inName: "_.-@", separator: " \t|-:,#+",
	} {
		for _, c := range []byte(members) {
			table[c] |= kind
		}
	}
	return table
}()

func (k class) has(c byte) bool { return classes[c]&k != 0 }

// span returns how many characters at the start of text are of this class.
func (k class) span(text []byte) int {
	for i, c := range text {
		if !k.has(c) {
			return i
		}
	}
	return len(text)
}

// skip returns what follows the characters of this class at the start of text.
func (k class) skip(text []byte) []byte { return text[k.span(text):] }

// byteAt returns 0 for a place past the end.
func byteAt(text []byte, at int) byte {
	if at < len(text) {
		return text[at]
	}
	return 0
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func toLower(c byte) byte {
	if upper.has(c) {
		return c + 'a' - 'A'
	}
	return c
}
