package buffer

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"time"
)

// Contents is what a buffer directory holds.
type Contents struct {
	Topics          []TopicContents `json:"topics"`
	DeadLetters     int             `json:"dead_letters"`
	DamagedFiles    []string        `json:"damaged_files,omitempty"`
	UnreadableBytes int64           `json:"unreadable_bytes"`
	// LostRecords were reported safe, and are known to be missing from their segments.
	LostRecords int64 `json:"lost_records,omitempty"`
}

// TopicContents is one topic's backlog.
type TopicContents struct {
	Topic   string    `json:"topic"`
	Records int64     `json:"records"`
	Bytes   int64     `json:"bytes"`
	Oldest  time.Time `json:"oldest"`
}

// CheckDirectory returns an error unless dir is a buffer that this release can read.
func CheckDirectory(dir string) error {
	if _, err := os.Stat(dir); err != nil {
		return err
	}
	marked, err := checkFormat(dir)
	if err == nil && !marked && !hasBacklog(dir) {
		return fmt.Errorf("%s is not a buffer directory: it has no %s file", dir, formatFile)
	}
	return err
}

// Inspect describes a buffer directory without locking or changing it, so it may be in use.
func Inspect(dir string) (Contents, error) {
	contents := Contents{Topics: []TopicContents{}, DamagedFiles: damagedFiles(dir)}
	if err := CheckDirectory(dir); err != nil {
		return contents, err
	}
	topics := map[string]TopicContents{}
	_, err := survey(osFiles{}, dir, func(found surveyed) {
		contents.LostRecords += found.lost
		for _, g := range found.unreadable {
			if !g.torn {
				contents.UnreadableBytes += g.to - g.from
			}
		}
		if found.records > 0 {
			topic, seen := topics[found.topic]
			if !seen {
				topic = TopicContents{Topic: found.topic, Oldest: found.oldest.UTC()}
			}
			topic.Records += found.records
			topic.Bytes += found.size
			topics[found.topic] = topic
		}
	})
	if err != nil {
		return contents, err
	}
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		contents.Topics = append(contents.Topics, topics[name])
	}
	contents.DeadLetters, err = countDeadLetters(dir)
	return contents, err
}
