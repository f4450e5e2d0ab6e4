package redact

import "bytes"

var (
	nameBytes   = classOf(alnumChars + "_-.").withNonASCII()
	lineBytes   = classOf("\r\n").inverse()
	nonQuotes   = classOf(quoteChars + "\r\n").inverse()
	wordBytes   = classOf(spaceChars + quoteChars + `&;,\`).inverse()
	afterValues = classOf(spaceChars + ",;:)]}>")
	closers     = classOf(")]}")
)

// These words are followed by the credentials in an Authorization header: by one word, or by a list.
var (
	wordSchemes = []string{"bearer", "basic", "token", "negotiate", "ntlm", "apikey", "splunk", "dpop", "bot"}
	listSchemes = []string{"digest", "oauth", "aws4-hmac-sha256"}
)

// findAssignment finds the value after an = or a :, if redact_keys covers the name before it.
func (s *searcher) findAssignment(text []byte, _, sign int) (start, end, resume int) {
	nameStart, nameEnd, quoted := nameBefore(text, sign)
	name := text[nameStart:nameEnd]
	if !quoted {
		name = bytes.TrimLeft(name, "-") // It may be a command's --option.
	}
	if len(name) == 0 || !s.names.matches(name) {
		return 0, 0, 0
	}
	afterSign := sign + 1
	switch string(text[sign:min(sign+2, len(text))]) {
	case "::":
		return 0, 0, 0 // This is a path in C++ or Rust.
	case "=>", ":=", "==":
		afterSign++
	}
	start = blanks.runEnd(text, afterSign)
	if quoted {
		start = spaces.runEnd(text, start)
	}
	if text[sign] == '=' && sign == nameEnd && start > afterSign && startsPair(text, start) {
		return 0, 0, 0 // The value is empty, and the next pair follows.
	}
	// In an HTTP header or in YAML, the value is the rest of the line.
	isHeader := text[sign] == ':' && !quoted && start > afterSign &&
		(!lineBytes.at(text, blanks.runStart(text, nameStart)-1) || hasSuffixFold(name, "cookie"))
	start, end = valueAt(text, start, isHeader)
	return start, end, end - 1 // The value may be another name and its sign, as in "bad token: password: x".
}

// nameBefore returns the name that ends before sign. It may be bare, in quotes, or in brackets as in user[name].
func nameBefore(text []byte, sign int) (start, end int, quoted bool) {
	end = spaces.runStart(text, sign)
	if byteAt(text, end-1) == ']' {
		end--
	}
	if !quotes.at(text, end-1) {
		return nameBytes.runStart(text, end), end, false
	}
	end--
	start = nonQuotes.runStart(text, end)
	if text[end] == '"' {
		start = bytes.LastIndexByte(text[:end], '"') + 1
	}
	if start == 0 || text[start-1] != text[end] {
		start = nameBytes.runStart(text, end)
	}
	return start, end, true
}

// startsPair reports whether name=value starts at i. The padding of base64 does not count.
func startsPair(text []byte, i int) bool {
	end := nameBytes.runEnd(text, i)
	return end > i && byteAt(text, end) == '=' && end+1 < len(text) && text[end+1] != '=' && !spaces[text[end+1]]
}

// valueAt returns the value that starts at start, without its quotes.
func valueAt(text []byte, start int, isHeader bool) (int, int) {
	first := byteAt(text, start)
	if (first == 'b' || first == 'u') && quotes.at(text, start+1) { // Python writes b'bytes'.
		start, first = start+1, text[start+1]
	}
	switch {
	case quotes[first]:
		end := closingQuote(text, start)
		if end == len(text) && afterValues.at(text, start+1) {
			return 0, 0 // The quote closes a string that ends with the name.
		}
		return start + 1, end
	case first == '\\' && quotes.at(text, start+1):
		return 0, 0 // The search of the decoded text finds this one.
	case first == '{' || first == '[' || first == '(':
		end := bracketsEnd(text, start)
		if isHeader {
			return start, lineBytes.runEnd(text, end)
		}
		return start, wordEnd(text, end)
	case isHeader:
		return start, lineBytes.runEnd(text, start)
	}
	end := wordEnd(text, start)
	switch word := text[start:end]; {
	case !blanks.at(text, end):
	case isOneOf(word, wordSchemes):
		end = wordEnd(text, blanks.runEnd(text, end))
	case isOneOf(word, listSchemes):
		end = lineBytes.runEnd(text, end)
	}
	return start, end
}

// closingQuote returns the position of the quote that closes the one at open, or len(text).
func closingQuote(text []byte, open int) int {
	for at := open + 1; at < len(text); at++ {
		switch {
		case text[at] == '\\':
			at++
		case text[at] != text[open]:
		case byteAt(text, at+1) == text[open]: // SQL and CSV double a quote to escape it.
			at++
		default:
			return at
		}
	}
	return len(text)
}

// bracketsEnd returns the position after the bracket that closes the one at open, or len(text).
func bracketsEnd(text []byte, open int) int {
	depth := 0
	for at := open; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '"', '\'':
			if !alnums.at(text, at-1) {
				at = closingQuote(text, at)
			}
		case '{', '[', '(':
			depth++
		case '}', ']', ')':
			depth--
			if depth == 0 {
				return at + 1
			}
		}
	}
	return len(text)
}

// wordEnd returns the end of a value without quotes. A password may hold any punctuation, so that ends the value
// only where what follows shows it to be a separator.
func wordEnd(text []byte, start int) int {
	end := wordBytes.runEnd(text, start)
	for end < len(text) && !endsWord(text, end) {
		if quotes[text[end]] && byteAt(text, end-1) == '=' {
			end = min(closingQuote(text, end), len(text)-1) // The value is itself name="two words".
		}
		end = wordBytes.runEnd(text, end+1)
	}
	return closers.runStart(text[start:], end-start) + start
}

func endsWord(text []byte, at int) bool {
	isLast := at+1 == len(text)
	switch c := text[at]; {
	case spaces[c]:
		return true
	case quotes[c]:
		return isLast || afterValues[text[at+1]]
	case c == '\\':
		return hasPrefix(text[at:], `\r\n`) || quotes.at(text, at+1) && endsWord(text, at+1)
	default:
		return isLast || spaces[text[at+1]] || c == ',' && quotes[text[at+1]] || startsPair(text, at+1)
	}
}
