package recovery

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format"
	"kafka_go/format/expr"
	"kafka_go/format/msgpack"
	"kafka_go/format/otlp"
	"kafka_go/format/redact"
	"kafka_go/format/schema"
	"kafka_go/internal/events"
	"kafka_go/internal/message"
	"kafka_go/internal/registry"
)

// reencoder makes sure that what is replayed is in the output's format.
type reencoder struct {
	replay     *Replay
	cfg        *format.Config
	schemas    *registry.Direct // It is nil until a schema is needed.
	formatters map[formatterName]*format.Formatter
}

type formatterName struct {
	topic, host string
	hasOrigin   bool
}

func newReencoder(r *Replay) *reencoder {
	return &reencoder{replay: r, cfg: &r.Settings.Format, formatters: map[formatterName]*format.Formatter{}}
}

// schemaOf is for a format that has a Language. A dry run registers nothing.
func (e *reencoder) schemaOf(ctx context.Context, topic string) (format.TopicSchema, error) {
	if e.schemas == nil {
		e.schemas = registry.NewDirect(ctx, &e.replay.Settings.Schemas, !e.replay.DryRun)
	}
	return e.schemas.Find(topic)
}

// isStrict reports whether a format's consumers can read nothing but its own values.
func isStrict(kind *format.Kind) bool { return kind.Language != nil || kind.OTLP != 0 }

func isText(kind *format.Kind) bool { return kind == format.Raw || kind == format.Templated }

func isJSONObject(value []byte) bool {
	return bytes.HasPrefix(value, []byte("{")) && utf8.Valid(value) && json.Valid(value)
}

func isMsgpackMap(value []byte) bool {
	return msgpack.Skip(value) == len(value) && msgpack.KindOf(value) == msgpack.Map
}

// flagsOf says how a value for topic may be split or truncated. Kafka keeps no flags, and a file's may be wrong.
func (e *reencoder) flagsOf(ctx context.Context, topic string, m *message.Message) message.Flags {
	kind := e.cfg.Kind
	switch {
	case (m.Flags&message.JSON != 0 || !isText(kind)) && isJSONObject(m.Value):
		return message.JSON
	case (m.Flags&message.Msgpack != 0 || kind == format.Msgpack) && isMsgpackMap(m.Value):
		return message.Msgpack
	case kind.Language != nil && topic != e.replay.Settings.Kafka.DeadLetterTopic:
		if present, err := e.schemaOf(ctx, topic); err == nil && present.Schema.IsLogRecord {
			return message.Schema | message.LogRecord
		}
		return message.Schema
	default:
		return 0
	}
}

// suit leaves a record's value as it is if that is in the format, and otherwise encodes it again. It returns an
// outcome if neither can be done. labels are the headers that the record had in its source.
func (e *reencoder) suit(ctx context.Context, record *outgoing, labels message.Headers) (outcome, error) {
	m, kind := &record.message, e.cfg.Kind
	meant, isPlain := labels.Last(message.HeaderDeadLetterFormat)
	wasStrict := slices.ContainsFunc(format.Kinds, func(k *format.Kind) bool {
		return k.Name == string(meant) && isStrict(k)
	})
	if wasStrict && string(meant) != kind.Name && !e.replay.Reformat {
		return outcome{unfit, fmt.Sprintf("they were meant to be %s, and format is %s. "+
			"Give the output's own settings, or replay with --reformat if the topic has changed too",
			meant, kind.Name)}, nil
	}
	m.Flags = e.flagsOf(ctx, record.topic, m)
	request := *m
	isRequest := kind.OTLP != 0 && otlp.Recognize(&request)
	switch {
	case isPlain:
		return e.reencode(ctx, record, labels)
	case isRequest && otlp.EncodingOf(&request) == kind.OTLP:
		return outcome{}, nil
	case !isRequest && m.Flags == message.JSON && (isStrict(kind) || kind == format.Msgpack):
		return e.reencode(ctx, record, labels) // The format has changed since.
	case kind.OTLP != 0:
		return outcome{unfit, "they are neither JSON records nor requests in format " + kind.Name}, nil
	case kind.Language != nil:
		return e.checkSchema(ctx, record, labels), ctx.Err()
	default:
		return outcome{}, nil
	}
}

// checkSchema is for a value that is encoded already. It may have an older schema than its topic has now, but not the
// schema of fallback_topic if that is of another kind.
func (e *reencoder) checkSchema(ctx context.Context, record *outgoing, labels message.Headers) outcome {
	id, framed := schema.IDOf(record.message.Value)
	if e.replay.Settings.Schemas.Framed() && !framed {
		return outcome{unfit, "they are neither JSON records nor values that start with a schema's id"}
	}
	meantFor, _ := labels.Last(message.HeaderFallbackTopic)
	if string(meantFor) != record.topic || e.cfg.FallbackTopic == "" || e.replay.Reformat {
		return outcome{}
	}
	own, err := e.schemaOf(ctx, record.topic)
	if err != nil {
		return outcome{unavailable, err.Error()}
	}
	fallback, err := e.schemaOf(ctx, e.cfg.FallbackTopic)
	if err == nil && id == fallback.ID && fallback.Schema.Name != own.Schema.Name {
		return outcome{unfit, fmt.Sprintf("they have fallback_topic's schema, %s, and this topic's is %s. "+
			"If its consumers can read both, add --reformat", fallback.Schema.Name, own.Schema.Name)}
	}
	return outcome{}
}

// reencode takes a record in JSON through the output's format. It keeps its own key and headers.
func (e *reencoder) reencode(ctx context.Context, record *outgoing, labels message.Headers) (outcome, error) {
	m := &record.message
	tag, hasOrigin := labels.Last(message.HeaderDeadLetterTag)
	host, _ := labels.Last(message.HeaderDeadLetterHost)
	event, ok := e.eventOf(m, labels)
	if !ok {
		return outcome{unfit, "they are not JSON objects"}, nil
	}
	if e.cfg.Kind.Language != nil {
		if _, err := e.schemaOf(ctx, record.topic); err != nil {
			return outcome{unavailable, err.Error()}, ctx.Err()
		}
	}
	result := e.formatterFor(formatterName{record.topic, string(host), hasOrigin}).Format(string(tag), event)
	defer message.Recycle(result.Sets)
	if result.Retry != nil || len(result.Sets) != 1 {
		return outcome{unfit, fmt.Sprint("the format gave no message: ", result.Retry)}, ctx.Err()
	}
	var encoded message.Message
	encoded.Decode(bytes.Clone(result.Sets[0].Data))
	if encoded.Flags&(message.TooDeep|message.TooWide) != 0 {
		return outcome{unfit, e.replay.Settings.Kafka.Decide(&encoded).Detail}, nil
	}
	m.Value, m.Flags = encoded.Value, encoded.Flags&^message.OTLP
	if len(m.Key) == 0 {
		m.Key = encoded.Key
	}
	m.Headers = m.Headers.Without(func(name string) bool {
		_, isFormats := encoded.Headers.Last(name)
		return isFormats
	})
	m.Headers.Append(encoded.Headers)
	return outcome{}, nil
}

// eventOf returns a chunk with the event that a plain dead letter was made from.
func (e *reencoder) eventOf(m *message.Message, labels message.Headers) (chunk []byte, ok bool) {
	text, _ := labels.Last(message.HeaderDeadLetterEventTime)
	at, err := time.Parse(time.RFC3339Nano, string(text))
	const lastEventTime = 1<<32 - 3 // The two seconds after it mark a group.
	if err != nil || at.Unix() < 0 || at.Unix() > lastEventTime {
		at = time.Now()
	}
	event, ok := events.AppendJSON(nil, at, m.Value)
	if !ok || !e.cfg.Kind.Reads("include_meta") {
		return event, ok
	}
	header := events.AppendHeader(nil, at)
	fields, metadata := cutMap(event[len(header):], "event_metadata")
	if metadata == nil {
		return event, true
	}
	return slices.Concat(header[:len(header)-1], metadata, fields), true // The header ends in empty metadata.
}

// cutMap takes the entry of this name out of a msgpack map, if its value is a map.
func cutMap(record []byte, name string) (rest, value []byte) {
	var kept []byte
	var count uint32
	for key, entry := range msgpack.Entries(record) {
		if text, _ := msgpack.StringOf(key); string(text) == name && msgpack.KindOf(entry) == msgpack.Map {
			value = entry
		} else {
			kept, count = append(append(kept, key...), entry...), count+1
		}
	}
	return append(msgp.AppendMapHeader(nil, count), kept...), value
}

// formatterFor returns a formatter that only encodes. A dead letter has been redacted, filtered and routed already.
func (e *reencoder) formatterFor(name formatterName) *format.Formatter {
	if formatter := e.formatters[name]; formatter != nil {
		return formatter
	}
	const mostFormatters = 16
	if len(e.formatters) == mostFormatters {
		clear(e.formatters)
	}
	cfg := *e.cfg
	cfg.Redaction, cfg.Include, cfg.Exclude = redact.Config{}, nil, nil
	cfg.Key, cfg.Headers, cfg.HeadersKey, cfg.PartitionID, cfg.PartitionFields = nil, nil, nil, nil, nil
	cfg.Topics = []*expr.Template{{Parts: []expr.Part{{{Literal: name.topic}}}}}
	if e.schemas != nil {
		cfg.Schema.Source = e.schemas
	}
	if name.hasOrigin {
		cfg.Identity.Hostname = name.host
	} else {
		cfg.IncludeMeta = false // It was a finished message, and has what was added to it then.
	}
	e.formatters[name] = format.New(cfg)
	return e.formatters[name]
}
