package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"kafka_go/format/jsonenc"
	"kafka_go/internal/message"
	"kafka_go/internal/recovery"
	"kafka_go/internal/settings"
)

type readCommand struct {
	cluster
	From   recovery.Start `default:"start" placeholder:"WHERE" predictor:"start" help:"start, end, or an age like 15m."`
	Follow bool           `short:"f" help:"Wait for more records, until interrupted."`
	Topic  []topicName    `placeholder:"NAME" help:"Read these topics, in place of the output's."`
	JSON   bool           `name:"json" help:"Print one JSON object for each record."`
}

func (*readCommand) Help() string {
	return `It reads every topic that the output may send to, with fallback_topic and dead_letter_topic. Pieces are ` +
		`joined and values decoded. It uses no consumer group, and changes nothing.

Examples:

  fluent-bit-kafka read -c fluent-bit.conf --from 15m
  fluent-bit-kafka read -c fluent-bit.conf --topic logs-dead --json | jq .headers`
}

func (cmd *readCommand) Run(c *console) error {
	bar := newProgress(c)
	options, err := cmd.options(c, bar, settings.Section{NoRouting: len(cmd.Topic) > 0, WithSchemas: true})
	if err != nil {
		return err
	}
	mentionStandby(c, options.Settings)
	ctx, stop := c.interruptible()
	defer stop()
	p := recordPrinter{json: cmd.JSON, out: bufio.NewWriterSize(c.out, 64<<10)}
	p.decoder.Options = options
	options.Topics = topicNames(cmd.Topic)
	if !isTerminal(c.out) { // There the records show the progress.
		options.Progress = func(done, total int64) {
			bar.show(fmt.Sprintf("%d%% read, %d records", percent(done, total), p.printed))
		}
	}
	reading := recovery.Reading{
		Options: options, From: cmd.From, Follow: cmd.Follow, Waiting: p.out.Flush,
		Visit: func(record *recovery.Record) error { return p.print(ctx, record) },
	}
	err = reading.Run(ctx)
	bar.erase()
	if cmd.Follow && errors.Is(err, context.Canceled) {
		err = nil
	} else if errors.Is(err, recovery.ErrSkipped) {
		err = errReported
	}
	if err == nil {
		return p.out.Flush()
	}
	_ = p.out.Flush() // The first error is the one to tell.
	return err
}

type recordPrinter struct {
	json    bool
	out     *bufio.Writer
	decoder recovery.Decoder
	printed int64
}

func (p *recordPrinter) print(ctx context.Context, record *recovery.Record) error {
	write := func(value []byte, isJSON bool) error {
		text := p.out.AvailableBuffer()
		if p.json {
			text = appendRecordJSON(text, record, value, isJSON)
		} else {
			text = appendRecordRows(text, record, value, isJSON)
		}
		p.printed++
		_, err := p.out.Write(text)
		return err
	}
	decoded, err := p.decoder.Decode(ctx, record, func(json []byte) error { return write(json, true) })
	if decoded || err != nil {
		return err
	}
	return write(record.Message.Value, false)
}

func timeOf(m *message.Message) string {
	return time.UnixMilli(m.Time).UTC().Format("2006-01-02T15:04:05.000Z")
}

// appendRecordRows follows the layout of a preview.
func appendRecordRows(dst []byte, record *recovery.Record, value []byte, isJSON bool) []byte {
	m := &record.Message
	place := fmt.Appendf(nil, "%s, partition %d, offset %d", record.Topic, record.Partition, record.Offset)
	if record.Pieces > 0 {
		place = fmt.Appendf(place, ", joined from %d pieces", record.Pieces)
	}
	dst = appendRow(appendRow(dst, "topic", place), "time", []byte(timeOf(m)))
	if len(m.Key) > 0 {
		dst = appendLineRow(dst, "key", m.Key)
	}
	for name, value := range m.Headers.All {
		dst = appendLineRow(dst, "header", bytes.Join([][]byte{name, value}, []byte("=")))
	}
	if isJSON {
		return append(appendRow(dst, "value", escapeControls(value, 0)), '\n')
	}
	return append(appendLineRow(dst, "value", value), '\n')
}

// appendLineRow also quotes a newline, with which a record's text could pose as another record.
func appendLineRow(dst []byte, label string, content []byte) []byte {
	if bytes.ContainsFunc(content, func(r rune) bool { return r != '\t' && steersTerminal(r) }) {
		content = strconv.AppendQuote(nil, string(content))
	}
	return appendRow(dst, label, content)
}

func appendRecordJSON(dst []byte, record *recovery.Record, value []byte, isJSON bool) []byte {
	m, start := &record.Message, len(dst)
	dst = jsonenc.AppendString(append(dst, `{"topic":`...), []byte(record.Topic))
	dst = fmt.Appendf(dst, `,"partition":%d,"offset":%d,"timestamp":%d`, record.Partition, record.Offset, m.Time)
	if record.Pieces > 0 {
		dst = fmt.Appendf(dst, `,"pieces":%d`, record.Pieces)
	}
	if len(m.Key) > 0 {
		dst = appendBytes(append(dst, `,"key":`...), m.Key)
	}
	if m.Headers.Count > 0 {
		dst = append(dst, `,"headers":[`...)
		for name, value := range m.Headers.All {
			dst = appendBytes(append(dst, `{"name":`...), name)
			dst = append(appendBytes(append(dst, `,"value":`...), value), "},"...)
		}
		dst = jsonenc.CloseWith(dst, ']')
	}
	switch dst = append(dst, `,"value":`...); {
	case isJSON:
		dst = append(dst, value...)
	case value == nil:
		dst = append(dst, "null"...)
	default:
		dst = appendBytes(dst, value)
	}
	return append(escapeControls(dst, start), "}\n"...)
}

func appendBytes(dst []byte, content message.Bytes) []byte {
	text, _ := content.MarshalJSON() // It cannot fail.
	return append(dst, text...)
}

// escapeControls rewrites the characters that JSON allows in a string, and that would steer a terminal.
// It looks at text from start on, which must be JSON on one line.
func escapeControls(text []byte, start int) []byte {
	first := bytes.IndexFunc(text[start:], func(r rune) bool { return r >= utf8.RuneSelf-1 && steersTerminal(r) })
	if first < 0 {
		return text
	}
	escaped := bytes.Clone(text[:start+first])
	for _, r := range string(text[start+first:]) {
		if steersTerminal(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}
