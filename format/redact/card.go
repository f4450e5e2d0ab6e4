package redact

const shortestCard, longestCard = 13, 19

// cardLayouts are the sizes of the groups in which card numbers are printed, the longest first.
var cardLayouts = [][]int{{4, 4, 4, 4, 3}, {4, 4, 4, 4}, {4, 6, 5}, {4, 4, 4, 3}, {4, 6, 4}, {4, 4, 4, 2}, {4, 4, 4, 1}}

// findCard finds a card number that starts at first.
func findCard(text []byte, first, _ int) (start, end, resume int) {
	isFraction := byteAt(text, first-1) == '.' && digits.at(text, first-2)
	if continuesWord(text, first) || isFraction {
		return 0, 0, 0
	}
	end = digits.runEnd(text, first)
	if end-first != cardLayouts[0][0] {
		if alnums.at(text, end) || !isCard(text[first:end], false) {
			return 0, 0, 0
		}
		return first, end, end
	}
	for _, layout := range cardLayouts {
		var space [longestCard]byte
		number, end := appendGroups(space[:0], text, first, layout)
		if isCard(number, true) {
			return first, end, 0 // Another number may start in a later group, if this one is a coincidence.
		}
	}
	return 0, 0, 0
}

// appendGroups appends the digits at start, if they are grouped as layout says, and returns where they end.
func appendGroups(dst, text []byte, start int, layout []int) (number []byte, end int) {
	separator := byteAt(text, start+layout[0])
	for i, size := range layout {
		if i > 0 && (byteAt(text, end) != separator || separator != ' ' && separator != '-') {
			return nil, 0
		}
		end = digits.runEnd(text, start)
		if end-start != size || letters.at(text, end) {
			return nil, 0
		}
		dst, start = append(dst, text[start:end]...), end+1
	}
	return dst, end
}

// isCard asks for an issuer's prefix and length too, since one number in ten passes the Luhn check. That rules out
// times since 1970, which start with 1, and dates.
func isCard(number []byte, grouped bool) bool {
	if len(number) < shortestCard {
		return false
	}
	prefix := string(number[:4])
	between := func(low, high string) bool { return prefix >= low && prefix <= high }
	issued := false
	switch len(number) {
	case 13:
		issued = between("4000", "4999")
	case 14:
		issued = between("3000", "3059") || between("3600", "3699") || between("3800", "3999")
	case 15:
		issued = between("3400", "3499") || between("3700", "3799")
	case 16:
		issued = between("2200", "2720") || between("3000", "6999")
	case longestCard:
		// Most 64-bit ids have 19 digits too, and few cards but UnionPay's do.
		issued = between("6200", "6299") || grouped && between("3500", "6999")
	}
	return issued && passesLuhn(number)
}

func passesLuhn(number []byte) bool {
	doubled := [10]int{0, 2, 4, 6, 8, 1, 3, 5, 7, 9}
	sum := 0
	for i, c := range number {
		if (len(number)-i)%2 == 0 {
			sum += doubled[c-'0']
		} else {
			sum += int(c - '0')
		}
	}
	return sum%10 == 0
}
