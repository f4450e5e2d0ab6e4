package format

import (
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"kafka_go/format/byteview"
	"kafka_go/format/jsonenc"
)

// syslogSeverities are the names of severities 0 to 7.
var syslogSeverities = [...]string{"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"}

// maxSyslogPri is the last severity of the last facility.
const maxSyslogPri = 191

// severityWriter works out severityString.
type severityWriter struct {
	json    *jsonenc.Writer
	scratch []byte
}

// append appends the record's severity as a JSON string.
func (w *severityWriter) append(dst []byte, found *specialFields) []byte {
	for left := found.present & severityFields; left != 0; left &= left - 1 {
		which := left.first()
		value := found.values[which]
		if !acceptScalars.allows(value) {
			continue
		}
		w.scratch = w.json.Text(w.scratch[:0], value)
		if which < priorityField {
			return w.appendLowered(dst)
		}
		// journald gives the severity itself; syslog's pri is facility*8 + severity.
		n, ok := smallNumber(w.scratch)
		if ok && (n < len(syslogSeverities) || which == syslogPriField && n <= maxSyslogPri) {
			return append(append(append(dst, '"'), syslogSeverities[n%8]...), '"')
		}
	}
	return append(dst, `"info"`...)
}

// appendLowered appends the text in the scratch space as a lower-case JSON string.
func (w *severityWriter) appendLowered(dst []byte) []byte {
	size := len(w.scratch)
	if !slices.ContainsFunc(w.scratch, func(c byte) bool { return c >= 'A' && c <= 'Z' || c >= utf8.RuneSelf }) {
		return jsonenc.AppendString(dst, w.scratch)
	}
	for _, r := range byteview.String(w.scratch) {
		w.scratch = utf8.AppendRune(w.scratch, unicode.ToLower(r))
	}
	return jsonenc.AppendString(dst, w.scratch[size:])
}

// smallNumber parses up to three digits. It looks before strconv does, whose errors allocate.
func smallNumber(text []byte) (int, bool) {
	if len(text) == 0 || len(text) > 3 || text[0] < '0' || text[0] > '9' {
		return 0, false
	}
	n, err := strconv.Atoi(byteview.String(text))
	return n, err == nil
}
