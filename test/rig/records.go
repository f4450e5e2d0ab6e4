package rig

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafka_go/internal/events"
)

// EventTime is the time of the records that Chunk makes.
var EventTime = time.UnixMilli(1781026402592)

// Chunk makes a chunk of records, each given as a JSON object.
func Chunk(records ...string) (chunk []byte) {
	for _, record := range records {
		longer, ok := events.AppendJSON(chunk, EventTime, []byte(record))
		if !ok {
			panic("not a JSON object: " + record)
		}
		chunk = longer
	}
	return chunk
}

// NumberedLine is record n of a stream, as JSON. Its key k is one of 64.
func NumberedLine(n int) string {
	return fmt.Sprintf(`{"n":%d,"k":"key-%d","log":"line %d of a numbered stream"}`, n, n%64, n)
}

// Numbered makes a chunk of the records from first up to end.
func Numbered(first, end int) []byte {
	records := make([]string, 0, end-first)
	for n := first; n < end; n++ {
		records = append(records, NumberedLine(n))
	}
	return Chunk(records...)
}

// Number returns the n of a numbered record's value, or -1.
func Number(value []byte) int {
	_, rest, _ := bytes.Cut(value, []byte(`"n":`))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	n, err := strconv.Atoi(string(digits))
	if err != nil {
		return -1
	}
	return n
}

// Audit is what a consumer found of a numbered stream.
type Audit struct {
	Lost, Duplicated, Foreign int
	// Reordered counts first copies that came after a higher number on their partition.
	Reordered int
}

// Audit reads a topic that should hold the numbers below count.
func (c *Cluster) Audit(t T, topic string, count int) Audit {
	t.Helper()
	audit, seen, highest := Audit{Lost: count}, make([]bool, count), map[int32]int{}
	c.Scan(t, topic, func(record *kgo.Record) {
		switch n := Number(record.Value); {
		case n < 0 || n >= count:
			audit.Foreign++
		case seen[n]:
			audit.Duplicated++
		default:
			seen[n] = true
			audit.Lost--
			if n < highest[record.Partition] {
				audit.Reordered++
			}
			highest[record.Partition] = max(highest[record.Partition], n)
		}
	})
	return audit
}

// InAnyOrder is the audit without regard to order, for where Fluent Bit's retries overtake each other.
func (a Audit) InAnyOrder() Audit {
	a.Reordered = 0
	return a
}

// Header returns a record's last header of this name.
func Header(record *kgo.Record, name string) (value string) {
	for _, header := range record.Headers {
		if header.Key == name {
			value = string(header.Value)
		}
	}
	return value
}
