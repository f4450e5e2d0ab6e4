package severity

import "bytes"

// Field is a kind of field that may hold a severity. Its name decides the scale of its numbers.
type Field uint8

// These are the kinds. Where a record has several, the one that comes first here is preferred.
const (
	NotAField Field = iota

	OTelNumber // This is OpenTelemetry's severity_number.
	OTelText   // This is OpenTelemetry's severity_text.

	LevelField    // This is `level`.
	SeverityField // This is `severity`.
	OtherLevel    // This is any other usual name for a level.
	DotNetLevel   // This is `LogLevel`, in that letter case.
	PythonNumber  // This is `levelno`.
	WindowsLevel  // This is `Level`, in that letter case.

	JournalPriority  // This is `PRIORITY`.
	SyslogPriority   // This is `pri`, which is the facility times 8 plus the severity.
	WindowsEventType // This is `EventType`, from Fluent Bit's winlog input.
	// BarePriority is `priority`. Queues and tickets have one too, so it counts only beside a MarksSystemLog field.
	BarePriority

	LastField = BarePriority
)

// FieldNamed returns the kind of field that has this name. Letter case and the characters _ . - @ make no difference,
// except where a kind says so.
func FieldNamed(name []byte) Field {
	var folded [len("@severity_number_")]byte
	if len(name) < len("@l") || len(name) > len(folded) || !mayStartName[name[0]] {
		return NotAField
	}
	switch string(name) {
	case "level":
		return LevelField
	case "@l":
		return OtherLevel
	case "LogLevel":
		return DotNetLevel
	case "Level":
		return WindowsLevel
	case "PRIORITY":
		return JournalPriority
	case "pri":
		return SyslogPriority
	case "EventType":
		return WindowsEventType
	case "priority":
		return BarePriority
	}
	if !mayEndName[name[len(name)-1]] {
		return NotAField
	}
	size := 0
	for _, c := range name {
		if !inName.has(c) {
			folded[size] = toLower(c)
			size++
		}
	}
	return fieldFolded(folded[:size])
}

// Few names both start and end as one in fieldFolded does, so few have to be folded.
var mayStartName, mayEndName = setOf("lLsSpPE@_"), setOf("lLyYeEoOrRtT")

func setOf(members string) (set [256]bool) {
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}

func fieldFolded(name []byte) Field {
	switch string(name) {
	case "severitynumber":
		return OTelNumber
	case "severitytext":
		return OTelText
	case "level":
		return LevelField
	case "severity":
		return SeverityField
	case "loglevel", "lvl", "levelname", "severitylevel", "severityname", "logseverity":
		return OtherLevel
	case "levelno":
		return PythonNumber
	default:
		return NotAField
	}
}

// MarksSystemLog reports whether a field of this name shows that its record is from Fluent Bit's kmsg input, or from
// its systemd input with `lowercase on`.
func MarksSystemLog(name []byte) bool {
	switch string(name) {
	case "usec", "_transport", "_boot_id", "syslog_identifier", "boot_id":
		return true
	default:
		return false
	}
}

// IsPriority reports whether the field is an operating system's, and not an application's.
func (f Field) IsPriority() bool { return f >= JournalPriority }

// OfText returns the level that the field's text gives: a word, an initial, or a number's digits.
func (f Field) OfText(text []byte) Level {
	if level := ofLowerCase(text); level != None {
		return level
	}
	text = bytes.TrimSpace(text)
	if n, isNumber := smallNumber(text); isNumber {
		return f.OfNumber(n)
	}
	if len(text) == 1 {
		return ofLetter(text[0])
	}
	// Steps within a level are written ERROR2 by OpenTelemetry, trace1 by Apache httpd, and ERROR+4 by Go's slog.
	size := letter.span(text)
	step := text[size:]
	if len(step) > 1 && (step[0] == '+' || step[0] == '-') {
		step = step[1:]
	}
	if len(step) > 2 || digit.span(step) < len(step) {
		return None
	}
	return ofWord(text[:size])
}

func smallNumber(text []byte) (n int64, ok bool) {
	if len(text) == 0 || len(text) > len("50000") || digit.span(text) < len(text) {
		return 0, false
	}
	for _, c := range text {
		n = n*10 + int64(c-'0')
	}
	return n, true
}

// MaxUnknownWord is how many bytes a level word may have, if it is not a known one.
const MaxUnknownWord = 32

// UnknownWord returns the word in a text for which OfText found no level, or nil if it is a number, or is too long.
func UnknownWord(text []byte) []byte {
	word := bytes.TrimSpace(text)
	if len(word) > MaxUnknownWord || len((digit|inName|separator).skip(word)) == 0 {
		return nil
	}
	return word
}
