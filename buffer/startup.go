package buffer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"kafka_go/internal/stats"
)

// surveyed is a segment as found on disk.
type surveyed struct {
	*segment
	unreadable []gap // These stretches hold no whole block.
	lost       int64 // This many unsettled records are known to be missing.
}

// listSegments returns the segments in dir, oldest first. Their numbers lie on a circle, since they wrap,
// and the oldest is the one after the widest stretch of unused numbers.
func listSegments(dir string) ([]*segment, error) {
	entries, err := os.ReadDir(dir) // They are sorted by name, and so by number.
	var segments []*segment
	for _, entry := range entries {
		if s, ok := parseSegmentName(entry.Name()); ok {
			segments = append(segments, s)
		}
	}
	if err != nil || len(segments) == 0 {
		return nil, err
	}
	oldest, widest := 0, segments[0].number-segments[len(segments)-1].number
	for i := 1; i < len(segments); i++ {
		if unused := segments[i].number - segments[i-1].number; unused > widest {
			oldest, widest = i, unused
		}
	}
	return slices.Concat(segments[oldest:], segments[:oldest]), nil
}

// hasBacklog reports whether dir holds segments in a format that this release reads.
func hasBacklog(dir string) bool {
	_, err := checkFormat(dir)
	segments, _ := listSegments(dir)
	return err == nil && len(segments) > 0
}

// survey reads the headers of every segment in dir, oldest first. It changes nothing. It returns the number of
// records in segments that were there when the buffer was closed, and are now gone.
func survey(files fileSystem, dir string, visit func(surveyed)) (gone int64, err error) {
	counts := readCounts(dir)
	segments, err := listSegments(dir)
	if err != nil {
		return 0, err
	}
	reader := segmentReader{readAhead: scanWindow}
	for _, s := range segments {
		gaps, err := surveySegment(files, dir, s, &reader)
		if errors.Is(err, fs.ErrNotExist) {
			continue // It was delivered just now, by the process that holds the lock.
		} else if err != nil {
			return 0, err
		}
		before := counts[s.name()]
		delete(counts, s.name())
		if s.topic == "" {
			s.topic = before.topic
		}
		visit(surveyed{segment: s, unreadable: gaps, lost: before.lostFrom(s)})
	}
	for _, c := range counts {
		if c.final {
			gone += c.pending
		}
	}
	return gone, nil
}

func surveySegment(files fileSystem, dir string, s *segment, reader *segmentReader) (gaps []gap, err error) {
	f, err := files.open(filepath.Join(dir, s.name()), os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	reader.file, reader.size, reader.salt, reader.window = f, info.Size(), s.salt, reader.window[:0]
	return reader.scan(func(h *blockHeader, pending int) {
		if s.records == 0 {
			s.oldest = h.accepted
		}
		s.topic, s.size, s.newest = h.topic, h.end(), h.accepted
		s.records += int64(pending)
		s.written += int64(h.count)
	})
}

// loadBacklog hands adopt each segment that still has records, and deletes the others.
func (d *directory) loadBacklog(adopt func(*segment)) error {
	d.space.findReserve()
	gone, err := survey(d.files, d.path, func(s surveyed) {
		d.lastNumber = s.number
		d.reportDamage(s)
		if s.records == 0 {
			d.remove(s.segment)
			return
		}
		if n := len(s.unreadable); n > 0 && s.unreadable[n-1].from == s.size {
			d.cutBack(s.segment)
		}
		s.gaps = s.unreadable
		d.space.noteSegment(s.size)
		adopt(s.segment)
	})
	if err != nil {
		return err
	}
	if gone > 0 {
		d.log.Warnf("files that held %d records at the last stop are gone from buffer_dir. "+
			"Unless an older release has sent them since, those records are lost", gone)
	}
	if d.lock.held() {
		d.counts.save() // The next start must not count the same losses again.
		if len(d.live) > 0 {
			d.space.topUpReserve()
		}
	}
	return nil
}

func (d *directory) reportDamage(s surveyed) {
	setAside := false
	for _, g := range s.unreadable {
		if !g.torn {
			d.quarantine.setAside(s.segment, g)
			setAside = true
		} else if s.lost == 0 {
			d.log.Infof("%s ends in an unfinished write, and its %d bytes are ignored", s.name(), g.to-g.from)
		}
	}
	if s.lost == 0 {
		return
	}
	if !setAside {
		d.ledger.Add(stats.Errors, "", stats.Damaged, 1)
	}
	d.ledger.Add(stats.Accepted, s.topic, "", int(s.lost))
	d.ledger.Add(stats.Dropped, s.topic, stats.Damaged, int(s.lost))
	d.log.Errorf("%d records for topic %s are lost: %s was cut short or damaged after they were reported safe. "+
		"Check the disk, and what else writes to buffer_dir", s.lost, s.topic, s.name())
}
