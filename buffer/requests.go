package buffer

import (
	"os"
	"strings"

	"kafka_go/format/otlp"
	"kafka_go/internal/message"
)

// An OTLP export request is one message with many records. A block counts each of them, and each has its own place
// in the bitmaps, so a request may be taken and settled in parts.

// requestsVersion is in the format file while the directory may hold export requests. Version 1 knew only messages
// of one record, and a release that reads nothing else must leave such a directory alone.
const requestsVersion = "kafka_go buffer 2"

// part is a message, and the place in its block of its first record.
type part struct {
	message.Message
	first int
}

// unmarkedParts returns a request for each stretch of m's records that is not in marked. m starts at index first.
func unmarkedParts(m *message.Message, first int, marked bitmap) []part {
	var stretches []otlp.Stretch
	for i := range m.Records {
		switch {
		case marked.has(first + i):
		case i > 0 && !marked.has(first+i-1):
			stretches[len(stretches)-1].Count++
		default:
			stretches = append(stretches, otlp.Stretch{First: i, Count: 1})
		}
	}
	parts := make([]part, len(stretches))
	for i, narrowed := range otlp.Narrow(m, stretches) {
		parts[i] = part{narrowed, first + stretches[i].First}
	}
	return parts
}

// markRequests makes the format file say requestsVersion, before the first request is written.
func (l *directoryLock) markRequests() error {
	if l.marksRequests {
		return nil
	}
	err := l.rewriteVersion(requestsVersion)
	l.marksRequests = err == nil
	return err
}

// unmarkRequests lets any release open a directory whose last segment is gone.
func (l *directoryLock) unmarkRequests() {
	text, _ := os.ReadFile(l.dir.join(formatFile))
	if !strings.HasPrefix(string(text), requestsVersion) {
		return
	}
	// No segment may come back after a loss of power. If either step fails, the mark is only too cautious.
	if l.dir.use(".", os.O_RDONLY, file.Sync) == nil {
		_ = l.rewriteVersion(formatVersion)
	}
}

// rewriteVersion changes one byte in place, so the file is never empty or torn.
func (l *directoryLock) rewriteVersion(version string) error {
	return l.dir.use(formatFile, os.O_WRONLY, func(f file) error {
		if err := f.writeAt(0, []byte(version+"\n")); err != nil || !l.dir.syncer.enabled {
			return err
		}
		return f.syncData()
	})
}
