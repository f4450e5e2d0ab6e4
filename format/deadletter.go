package format

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/format/schema"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// deadLetterWriter writes the message for a record that cannot be sent as its format asks.
type deadLetterWriter struct {
	config       *Config
	record       *record
	router       *router
	allowance    *allowance
	withMetadata bool
	storage      metadataStorage
	headers      []byte // This is scratch space.
}

func newDeadLetterWriter(w *worker) deadLetterWriter {
	withMetadata := w.config.IncludeMeta && w.config.Kind.Reads("include_meta")
	return deadLetterWriter{
		config: w.config, record: &w.record, router: &w.router, allowance: &w.allowance, withMetadata: withMetadata,
	}
}

// append appends the dead letter for a record that is bad as detail says, or that outgrew its allowance if detail
// is empty.
func (d *deadLetterWriter) append(dst []byte, detail string) []byte {
	return d.appendFor(dst, stats.DoesNotFit, detail)
}

// appendOversize appends the dead letter for a record whose message has size bytes, and cannot be cut.
func (d *deadLetterWriter) appendOversize(dst []byte, size int) []byte {
	detail := fmt.Sprintf("its message of %d bytes exceeds max_message_bytes, and a value with a schema cannot be cut",
		size)
	if fields := d.record.fields(); len(fields) > 0 {
		largest := slices.MaxFunc(fields, func(a, b chunk.Field) int { return len(a.Value) - len(b.Value) })
		detail += fmt.Sprintf("; its largest field is %.*s", schema.LongestShownPath,
			bytes.ToValidUTF8(largest.Name, []byte("\uFFFD")))
	}
	return d.appendFor(dst, stats.Oversize, detail)
}

// appendFor writes only what is in proportion to the record: its filtered fields and metadata as plain JSON, and its
// key and headers unless they are too large. The TooWide flag keeps the writer from delivering it, for any reason.
func (d *deadLetterWriter) appendFor(dst []byte, reason stats.Reason, detail string) []byte {
	r := d.record
	r.json.TooDeep, r.filtered = false, nil // The flag must not depend on how far the first attempt got.
	fields := r.fields()
	if d.withMetadata {
		fields = d.addMetadata(fields)
	}
	start := len(dst)
	dst = appendPlainRecord(message.Begin(dst), &r.json, fields)

	letter := d.router.message
	letter.HashKey, letter.Flags = nil, message.JSON|message.TooWide
	if r.json.TooDeep {
		letter.Flags |= message.TooDeep
	}
	if letter.Size() > d.allowance.own {
		letter.Key, letter.Headers = nil, message.Headers{}
	}
	letter.Headers = d.withOrigin(letter.Headers)
	if detail != "" {
		letter.Headers = letter.Headers.With(message.HeaderDeadLetterReason, string(reason)).
			With(message.HeaderDeadLetterDetail, detail)
	}
	return message.Finish(dst, start, &letter)
}

// longestKeptTag is more than the tag of any container's log file.
const longestKeptTag = 512

// withOrigin adds what replay needs, beside the record, to encode it again.
func (d *deadLetterWriter) withOrigin(headers message.Headers) message.Headers {
	headers.Data = append(d.headers[:0], headers.Data...)
	add := func(name, value string) { headers.Add(byteview.Bytes(name), byteview.Bytes(value)) }
	add(message.HeaderDeadLetterFormat, d.config.Kind.Name)
	add(message.HeaderDeadLetterTag, d.record.tag[:min(len(d.record.tag), longestKeptTag)])
	add(message.HeaderDeadLetterHost, d.config.Identity.Hostname)
	add(message.HeaderDeadLetterEventTime, d.record.Time.UTC().Format(time.RFC3339Nano))
	d.headers = headers.Data
	return headers
}

// addMetadata returns fields and the event's metadata, which takes its name from any field that has it.
func (d *deadLetterWriter) addMetadata(fields []chunk.Field) []chunk.Field {
	metadata := d.storage.forValue(d.record, metadataName, d.record.metadata())
	if metadata == nil {
		return fields
	}
	all := slices.Concat(fields, []chunk.Field{{Name: metadataName, Value: metadata}})
	if own := chunk.Find(fields, string(metadataName)); own >= 0 {
		all[own].Name = renamed(nil, metadataName, fields)
	}
	return all
}
