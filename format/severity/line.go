package severity

import "bytes"

// A logger writes a prefix before its message: a time, a process id, a thread or its own name, and the level.
// The prefix is read part by part, and the search ends at the first thing that is none of those.

// maxPrefix is how many bytes of a line are looked at, unless it is JSON or logfmt.
const maxPrefix = 256

const escape = 0x1b

// OfLine returns the level in a line's prefix, or in the level field of a line that is JSON or logfmt.
func OfLine(line []byte) Level { return ofLine(line, true) }

// OfPrefix is OfLine without the fields of JSON and logfmt.
func OfPrefix(line []byte) Level { return ofLine(line, false) }

func ofLine(line []byte, readsFields bool) Level {
	if len(line) < len("ERR") || startsWithAddress(line) {
		return None
	}
	switch first := line[0]; {
	case first == '{' && readsFields:
		return ofJSON(line)
	case first == '<':
		return ofSyslogHeader(line)
	case upper.has(first) && hasInitial(line):
		return ofLetter(first)
	}
	p := prefix{rest: line[:min(len(line), maxPrefix)], indented: space.has(line[0]), isCut: len(line) > maxPrefix}
	level := p.findLevel()
	if level == None && readsFields {
		return ofLogfmt(line[min(len(line), maxPrefix)-len(p.rest):])
	}
	return level
}

// startsWithAddress spots an access log, by an IPv4 address's first number. Of dates, only 02.01.2027 starts that way.
func startsWithAddress(line []byte) bool {
	if len(line) < len("02.01.2027") || !digit.has(line[0]) {
		return false
	}
	if line[2] == '.' {
		return line[5] != '.' || !digit.has(line[8]) || !digit.has(line[9]) || !digit.has(line[7])
	}
	return line[1] == '.' || line[3] == '.'
}

// ofSyslogHeader reads the <3> that syslog and systemd put first.
func ofSyslogHeader(line []byte) Level {
	size := digit.span(line[1:min(len(line), len("<191"))])
	if byteAt(line, 1+size) != '>' {
		return None
	}
	return SyslogPriority.OfText(line[1 : 1+size])
}

// hasInitial recognises klog's and glog's `E0102 15:04:05`, with or without a year, and Ruby's `E, [2027`.
func hasInitial(line []byte) bool {
	if hasPrefix(line[1:], ", [") {
		return digit.has(byteAt(line, len("E, [")))
	}
	date := digit.span(line[1:min(len(line), maxPrefix)])
	clock := line[1+date:]
	isDate := date == len("0102") || date == len("20270102")
	return isDate && byteAt(clock, 0) == ' ' && byteAt(clock, len(" 15")) == ':'
}

// prefix is a cursor on the start of a line.
type prefix struct {
	rest     []byte
	isCut    bool // The line goes on past the end of rest.
	indented bool

	hasTime   bool // A date or a time has been passed.
	hasName   bool // A name that is not in brackets has been passed.
	inBracket bool
	before    byte // This is the last separator or bracket that was passed, leaving spaces aside.
}

// findLevel passes over the parts of the prefix until one is a level.
func (p *prefix) findLevel() Level {
	for len(p.rest) > 0 {
		passed := true
		switch c := p.rest[0]; {
		case c == ' ':
			p.rest = p.rest[1:]
		case digit.has(c):
			passed = p.passNumber()
		case letter.has(c):
			word := leadingWord(p.rest)
			level := p.levelHere(word)
			if level != None {
				return level
			}
			passed = p.passWord(word)
		case c == '[' || c == ']':
			p.rest, p.inBracket, p.before = p.rest[1:], c == '[', c
		case c == escape:
			passed = p.passColour()
		case separator.has(c) && (p.hasTime || p.before != 0):
			p.rest, p.before = p.rest[1:], c
		default:
			passed = p.passBracket()
		}
		if !passed {
			return None
		}
	}
	return None
}

// passNumber passes a date or a time. Any other number is text, as in `3 ERROR lines`, unless it follows a time or is
// set off by brackets.
func (p *prefix) passNumber() bool {
	const usualTime = len("2027-01-02T14:48:22")
	if t := p.rest; len(t) > usualTime && t[4] == t[7] && inTime.has(t[4]) && t[13] == ':' && t[16] == ':' {
		p.rest, p.hasTime = (digit | inTime).skip(t[usualTime:]), true
		return true
	}
	digits := digit.span(p.rest)
	size := digits + (digit | inTime).span(p.rest[digits:])
	joiner := byteAt(p.rest, digits)
	switch {
	case size >= len("2:48") && digits <= len("2027") && joiner != ',' && inTime.has(joiner) && joiner != '.',
		size >= len("02.01.2027"),
		digits <= 2 && isCalendarWord(leadingWord(p.rest[min(digits+1, len(p.rest)):])):
		p.hasTime = true
	case !p.hasTime && p.before == 0 && !hasPrefix(p.rest[size:], " ["):
		return false
	}
	p.rest = p.rest[size:]
	return true
}

func leadingWord(text []byte) []byte { return text[:letter.span(text)] }

// passColour passes a terminal's code for a colour.
func (p *prefix) passColour() bool {
	end := bytes.IndexByte(p.rest, 'm')
	if end < 0 || byteAt(p.rest, 1) != '[' {
		return false
	}
	p.rest = p.rest[end+1:]
	return true
}

// passBracket passes the rest of a name in brackets.
func (p *prefix) passBracket() bool {
	if !p.inBracket {
		return false
	}
	end := bytes.IndexByte(p.rest, ']')
	if end < 0 {
		return false
	}
	p.rest = p.rest[end:]
	return true
}

// passWord passes a word that is no level, if a prefix may have it.
func (p *prefix) passWord(word []byte) bool {
	after := (letter | digit | inName).skip(p.rest[len(word):])
	name := p.rest[:len(p.rest)-len(after)]
	switch {
	case byteAt(after, 0) == '=' && !p.inBracket:
		return p.passPairs(name)
	case isCalendarWord(word), p.hasTime && isTimeZone(word):
		p.rest, p.hasTime = p.rest[len(word):], true
		return true
	case p.inBracket && byteAt(after, 0) == ':' && byteAt(letter.skip(after[1:]), 0) == ']':
		p.rest, p.before = after[1:], '[' // Apache httpd writes [core:error].
		return true
	case p.inBracket:
		return p.passBracket()
	case p.hasName:
		return false
	}
	p.hasName = true
	dot := bytes.LastIndexByte(name, '.')
	switch {
	case p.before == ']' && dot > 0 && byteAt(after, 0) == ':' && isCapitals(name[dot+1:]):
		p.rest = p.rest[dot+1:] // Monolog writes app.ERROR:.
	case string(name) == "PHP", string(name) == "nginx" && hasPrefix(after, ": ["):
		p.rest, p.before = after, ']'
	case p.hasTime && (p.isSetOff(after) || isCodeName(name)):
		p.rest = after
	default:
		return false
	}
	return true
}

// passPairs passes the key=value pairs of Sidekiq's prefix, which starts `pid=7 tid=x` and ends `ERROR: `.
func (p *prefix) passPairs(key []byte) bool {
	if string(key) != "pid" {
		return false
	}
	for rest, more := p.rest, true; more; {
		var part []byte
		start := rest
		part, rest, more = bytes.Cut(rest, []byte(" "))
		if bytes.IndexByte(part, '=') < 0 {
			isLevel := isCapitals(leadingWord(part)) && string(letter.skip(part)) == ":"
			if isLevel {
				p.rest = start
			}
			return isLevel
		}
		if bytes.IndexByte(part, '"') >= 0 {
			break
		}
	}
	return false
}

// isSetOff reports whether the same mark stands on both sides of a word, as in `- app -` and `|Error|`.
func (p *prefix) isSetOff(after []byte) bool {
	mark := byteAt(after, 0)
	if mark == ' ' {
		mark = byteAt(space.skip(after), 0)
	}
	return mark == p.before && (mark == '-' || mark == '|' || mark == '\t')
}

// levelHere returns the level of the word at the cursor. So that `Error rate is low` has none, the word has to be in
// capitals, or marked off from the message.
func (p *prefix) levelHere(word []byte) Level {
	level, after := ofWord(word), p.rest[len(word):]
	if level == None || len(after) == 0 && p.isCut {
		return None
	}
	var counts bool
	switch {
	case isEverydayName(word):
	case p.before == '[' && byteAt(space.skip(digit.skip(after)), 0) == ']':
		counts = true
	case isCapitals(word):
		counts = p.endsCapitals(after)
	case p.hasName && p.before == ']': // PHP writes `PHP Fatal error:`.
		counts = hasPrefix(after, ":  ") || hasPrefix(after, " error:  ")
	case hasPrefix(after, ": "), hasPrefix(after, "\x1b[") && (p.hasTime || bytes.Contains(after, []byte("m: "))):
		counts = !p.indented && !p.inBracket && !isEverydayLabel(word)
	default:
		counts = p.isSetOff(after) || string(word) == "fatal" && hasPrefix(after, " error: ")
	}
	if !counts {
		return None
	}
	return level
}

// endsCapitals reports whether what follows a level in capitals leaves it a word of its own, unlike ERROR_CODE.
func (p *prefix) endsCapitals(after []byte) bool {
	switch byteAt(after, 0) {
	case 0, '\t', '\r', '\n', ']', '[', '|', escape:
		return true
	case ' ':
		return !hasPrefix(after, " = ")
	case ':':
		return byteAt(after, 1) != ':'
	case '+', '-': // Go's slog writes ERROR+4.
		return digit.has(byteAt(after, 1)) && byteAt(after, 2) == ' '
	case '/': // Celery writes ERROR/MainProcess.
		return p.inBracket && p.hasTime
	default:
		return false
	}
}
