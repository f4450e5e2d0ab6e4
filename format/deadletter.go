package format

import (
	"slices"

	"kafka_go/format/chunk"
	"kafka_go/internal/message"
)

// deadLetterWriter writes the message for a record that cannot be sent as its format asks.
type deadLetterWriter struct {
	record       *record
	router       *router
	allowance    *allowance
	withMetadata bool
	storage      metadataStorage
}

func newDeadLetterWriter(w *worker) deadLetterWriter {
	withMetadata := w.config.IncludeMeta && w.config.Kind.Reads("include_meta")
	return deadLetterWriter{record: &w.record, router: &w.router, allowance: &w.allowance, withMetadata: withMetadata}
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
	if reason != "" {
		letter.Headers = letter.Headers.With(message.HeaderDeadLetterDetail, reason)
	}
	return message.Finish(dst, start, &letter)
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
