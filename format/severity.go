package format

import (
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// syslogSeverities are the names of severities 0 to 7.
var syslogSeverities = [...]string{"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"}

// maxSyslogPri is the last severity of the last facility.
const maxSyslogPri = 191

// appendSeverity appends the record's severity as a JSON string.
func (e *encoder) appendSeverity(dst []byte) []byte {
	for left := e.cast.present & severityRoles; left != 0; left &= left - 1 {
		r := left.first()
		value := e.cast.values[r]
		if !acceptScalars.value(value) {
			continue
		}
		e.scratch = e.json.text(e.scratch[:0], value)
		if r < rolePriority {
			return e.appendLowered(dst)
		}
		// journald gives the severity itself; syslog's pri is facility*8 + severity.
		n, ok := smallNumber(e.scratch)
		if ok && (n < len(syslogSeverities) || r == roleSyslogPri && n <= maxSyslogPri) {
			return append(append(append(dst, '"'), syslogSeverities[n%8]...), '"')
		}
	}
	return append(dst, `"info"`...)
}

// appendLowered appends the text in the scratch space as a lower-case JSON string.
func (e *encoder) appendLowered(dst []byte) []byte {
	size := len(e.scratch)
	if !slices.ContainsFunc(e.scratch, func(c byte) bool { return c >= 'A' && c <= 'Z' || c >= utf8.RuneSelf }) {
		return appendString(dst, e.scratch)
	}
	for _, r := range viewString(e.scratch) {
		e.scratch = utf8.AppendRune(e.scratch, unicode.ToLower(r))
	}
	return appendString(dst, e.scratch[size:])
}

// smallNumber parses up to three digits. It looks before strconv does, whose errors allocate.
func smallNumber(text []byte) (int, bool) {
	if len(text) == 0 || len(text) > 3 || text[0] < '0' || text[0] > '9' {
		return 0, false
	}
	n, err := strconv.Atoi(viewString(text))
	return n, err == nil
}
