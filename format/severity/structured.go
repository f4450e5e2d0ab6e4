package severity

import "bytes"

// These read the level field of a line that no parser has taken apart. The first one that gives a level counts.

// ofJSON looks among the members of the object that starts a line, and those of its `log`. The line may be cut short.
func ofJSON(line []byte) Level {
	depth, inLog := 0, false
	for at := 0; at < len(line); at++ {
		switch line[at] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return None
			}
		case '"':
			text, rest := cutQuoted(line[at:])
			at = len(line) - len(rest) - 1
			rest = space.skip(rest)
			if byteAt(rest, 0) != ':' {
				continue
			}
			if depth == 1 {
				inLog = string(text) == "log"
			}
			if depth == 1 || depth == 2 && inLog && string(text) == "level" {
				if level := ofMember(text, space.skip(rest[1:])); level != None {
					return level
				}
			}
		}
	}
	return None
}

// ofMember reads the JSON value at the start of rest, if name is that of a level field.
func ofMember(name, rest []byte) Level {
	field := FieldNamed(name)
	if field == NotAField || field.IsPriority() {
		return None
	}
	if byteAt(rest, 0) == '"' {
		text, _ := cutQuoted(rest)
		return field.OfText(text)
	}
	return field.OfText(rest[:(digit | inName).span(rest)])
}

// ofLogfmt looks among the key=value pairs at the start of text, up to the first thing that is no pair.
func ofLogfmt(text []byte) Level {
	for {
		size := (letter | digit | inName).span(text)
		if size == 0 || byteAt(text, size) != '=' {
			return None
		}
		var value []byte
		field := FieldNamed(text[:size])
		text = text[size+1:]
		if byteAt(text, 0) == '"' {
			value, text = cutQuoted(text)
		} else {
			value, text, _ = bytes.Cut(text, []byte(" "))
		}
		// No common logger writes its level as a number here, while `level=3` may be anything.
		if field != NotAField && !field.IsPriority() && letter.has(byteAt(value, 0)) {
			if level := field.OfText(value); level != None {
				return level
			}
		}
		text = space.skip(text)
	}
}

// cutQuoted splits the string in double quotes off text. Both results are empty if it is not closed.
func cutQuoted(text []byte) (inside, rest []byte) {
	for at := 1; ; at++ {
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			return nil, nil
		}
		at += next
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return text[1:at], text[at+1:]
		}
	}
}
