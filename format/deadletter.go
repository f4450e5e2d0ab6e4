package format

import (
	"slices"
	"time"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/internal/message"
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

// append appends the dead letter for a record that is bad for a reason, or that outgrew its allowance if the reason
// is empty. It holds only what is in proportion to the record: its filtered fields and metadata as plain JSON, and its
// key and headers unless they are too large. The TooWide flag keeps the writer from delivering it in either case.
func (d *deadLetterWriter) append(dst []byte, reason string) []byte {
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
	if reason != "" {
		letter.Headers = letter.Headers.With(message.HeaderDeadLetterDetail, reason)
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
