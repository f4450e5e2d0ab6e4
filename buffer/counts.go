package buffer

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// The counts file says what each segment held a moment ago. A segment cannot say that of itself: once it is cut
// short, it looks like one whose last write never finished. The file is advice only, and is never synced.
// Each line has its own checksum and was true when written, so a torn or stale file misleads nobody.

const (
	countsFile = "COUNTS"
	countsLine = "%s %q %d %d %t"
)

// segmentCounts is one line of the counts file.
type segmentCounts struct {
	name    string
	topic   string
	written int64 // This many records in the segment had been reported safe.
	pending int64 // This many of them were not settled.
	final   bool  // The buffer was closing, so nothing was settled afterwards.
}

// lostFrom returns how many unsettled records are missing from a segment as it was found.
// The first bound leaves out records settled since the counts were taken, and the second those settled before.
func (c segmentCounts) lostFrom(s *segment) int64 {
	return max(min(c.written-s.written, c.pending-s.records), 0)
}

func (c segmentCounts) appendLine(dst []byte) []byte {
	start := len(dst)
	dst = fmt.Appendf(dst, countsLine, c.name, c.topic, c.written, c.pending, c.final)
	return fmt.Appendf(dst, " %08x\n", crc32.Checksum(dst[start:], castagnoli))
}

// parseCounts returns the valid lines by segment name. It stops at a line far too long to be one.
func parseCounts(r io.Reader) map[string]segmentCounts {
	counts := map[string]segmentCounts{}
	for lines := bufio.NewScanner(r); lines.Scan(); {
		var c segmentCounts
		_, err := fmt.Sscanf(lines.Text(), countsLine, &c.name, &c.topic, &c.written, &c.pending, &c.final)
		if err == nil && string(c.appendLine(nil)) == lines.Text()+"\n" {
			counts[c.name] = c
		}
	}
	return counts
}

func readCounts(dir string) map[string]segmentCounts {
	f, err := os.Open(filepath.Join(dir, countsFile))
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	return parseCounts(f)
}

// countsWriter keeps the counts file up to date. It is guarded by Buffer.putMu.
type countsWriter struct {
	dir  *directory
	text []byte // This is what the file holds, or nil if that is not known.
}

// save brings the file up to date, if it can. The caller holds putMu and the directory's lock.
func (w *countsWriter) save() {
	text := w.format()
	if w.text != nil && bytes.Equal(text, w.text) {
		return
	}
	var err error
	if len(text) == 0 {
		err = w.dir.files.remove(w.dir.join(countsFile))
	} else {
		size := fileSize(w.dir.join(countsFile))
		growth := w.dir.space.growth(size, int64(len(text))-size)
		err = w.dir.room.move(max(growth, 0), func() error { return w.overwrite(countsFile, text) })
	}
	if err != nil && !isMissing(err) {
		w.text = nil
		w.dir.log.Debugf("cannot update %s in buffer_dir: %v", countsFile, rootCause(err))
		return
	}
	w.text = text
}

func (w *countsWriter) format() []byte {
	w.dir.mu.Lock()
	lines := make([]segmentCounts, 0, len(w.dir.live))
	for s := range w.dir.live {
		lines = append(lines, segmentCounts{s.name(), s.topic, s.written, s.records, w.dir.closed})
	}
	w.dir.mu.Unlock()
	slices.SortFunc(lines, func(a, b segmentCounts) int { return cmp.Compare(a.name, b.name) })
	text := []byte{}
	for _, line := range lines {
		text = line.appendLine(text)
	}
	return text
}

// overwrite replaces a file's text in place, which needs no more space than the file has.
func (w *countsWriter) overwrite(name string, text []byte) error {
	return w.dir.use(name, os.O_WRONLY|os.O_CREATE, func(f file) error {
		if err := f.writeAt(0, text); err != nil {
			return err
		}
		return f.Truncate(int64(len(text)))
	})
}
