// Package severity tells how severe a log record is, from a field's name and value or from the start of its line.
// Its functions keep no state and allocate nothing.
package severity

// Level is one of the six severities, or None.
type Level uint8

// These are the levels, from the least severe. None means that there was nothing to go by.
const (
	None Level = iota
	Trace
	Debug
	Info
	Warn
	Error
	Fatal
)

var levelNames = [...]string{"none", "trace", "debug", "info", "warn", "error", "fatal"}

func (l Level) String() string { return levelNames[l] }

// Syslog returns syslog's number for the level. That of None is info's.
func (l Level) Syslog() int {
	return [...]int{None: 6, Trace: 7, Debug: 7, Info: 6, Warn: 4, Error: 3, Fatal: 2}[l]
}

// longestWord is the length of the longest word that ofLowerCase knows.
const longestWord = len("informational")

// ofWord returns the level that a word of letters names, in any letter case.
func ofWord(word []byte) Level {
	var lower [longestWord]byte
	if len(word) > len(lower) {
		return None
	}
	for i, c := range word {
		lower[i] = c | ('a' - 'A')
	}
	return ofLowerCase(lower[:len(word)])
}

func ofLowerCase(word []byte) Level {
	switch string(word) {
	case "trace", "trac", "trce", "trc", "verbose", "vrb", "finer", "finest", "silly":
		return Trace
	case "debug", "debu", "dbug", "dbg", "fine", "config":
		return Debug
	case "info", "inf", "information", "informational", "notice", "note", "log", "success":
		return Info
	case "warn", "warning", "wrn":
		return Warn
	case "error", "erro", "eror", "err", "severe", "fail":
		return Error
	case "fatal", "fata", "ftl", "critical", "crit", "alert", "emerg", "emergency", "panic", "pani", "pnc", "dpanic":
		return Fatal
	default:
		return None
	}
}

// ofLetter returns the level that an initial stands for, as in klog and MongoDB.
func ofLetter(c byte) Level {
	switch c {
	case 'D':
		return Debug
	case 'I':
		return Info
	case 'W':
		return Warn
	case 'E':
		return Error
	case 'F':
		return Fatal
	default:
		return None
	}
}
