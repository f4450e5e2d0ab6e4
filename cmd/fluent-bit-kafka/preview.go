package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"kafka_go/format"
	"kafka_go/format/redact"
	"kafka_go/internal/bytepool"
	"kafka_go/internal/events"
	"kafka_go/internal/message"
	"kafka_go/internal/settings"
	"kafka_go/internal/textfile"
	"kafka_go/kafka"
)

const maxLine = 64 << 20

type previewCommand struct {
	source
	Tag   string    `short:"t" default:"preview" help:"The records' tag."`
	Time  time.Time `placeholder:"RFC3339" help:"The records' time. The default is now."`
	Lines bool      `help:"Take every line as plain text, as tail does with no parser."`
	JSON  bool      `name:"json" help:"Print one JSON object for each message."`
}

func (*previewCommand) Help() string {
	return `Each line of standard input is a record: a JSON object as it stands, and other text as the record's line.
Blank lines are skipped.

Examples:

  echo '{"level":"warn","log":"disk full"}' | fluent-bit-kafka preview -p topic=logs -p key_field=level
  tail app.log | fluent-bit-kafka preview -c fluent-bit.conf --tag app.web --json`
}

// previewer turns lines into printed messages.
type previewer struct {
	*previewCommand
	console   *console
	settings  *settings.Settings
	formatter *format.Formatter
	out       *bufio.Writer
	line      int
	event     []byte
	noted     map[string]bool
}

func (cmd *previewCommand) Run(c *console) error {
	s, err := cmd.one(c, settings.Section{NoConnection: true})
	if err != nil {
		return err
	}
	if !s.Enabled {
		return errors.New("enabled is off, so every record is discarded; add -p enabled=on to preview")
	}
	p := previewer{
		previewCommand: cmd, console: c, settings: s, formatter: format.New(s.Format),
		out: bufio.NewWriterSize(c.out, 64<<10), noted: map[string]bool{},
	}
	lines := bufio.NewScanner(textfile.Decode(flushBeforeRead{c, p.out}))
	lines.Buffer(make([]byte, 64<<10), maxLine)
	for err == nil && lines.Scan() {
		p.line++
		err = p.show(lines.Bytes())
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		err = fmt.Errorf("line %d is longer than %d MiB", p.line+1, maxLine>>20)
	} else if err == nil {
		err = lines.Err()
	}
	return errors.Join(err, p.out.Flush())
}

// flushBeforeRead shows what is ready whenever more input must be waited for, as behind tail -f.
type flushBeforeRead struct {
	console *console
	out     *bufio.Writer
}

func (f flushBeforeRead) Read(b []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.console.in.Read(b)
}

func (p *previewer) show(line []byte) error {
	trimmed := bytes.TrimSpace(line)
	if len(trimmed) == 0 {
		return nil
	}
	at, isJSON := p.Time, false
	if at.IsZero() {
		at = time.Now()
	}
	if !p.Lines {
		p.event, isJSON = events.AppendJSON(p.event[:0], at, trimmed)
	}
	if !isJSON {
		p.event = events.AppendLine(p.event[:0], at, p.settings.Format.LineKey, line)
		p.noteOddLine(trimmed)
	}
	result := p.formatter.Format(p.Tag, p.event)
	if result.Retry != nil {
		return fmt.Errorf("line %d cannot be formatted now: %w", p.line, result.Retry)
	}
	for kind, count := range result.Fallbacks {
		if count > 0 {
			p.note("it takes a fallback: " + string(format.Fallback(kind).Reason()))
		}
	}
	for rule, count := range result.Redactions {
		if count > 0 {
			p.note("it is redacted by the rule " + redact.Rule(rule).String())
		}
	}
	for _, set := range result.Sets {
		for m := range set.All {
			for _, sent := range p.asSent(m) {
				if err := p.print(sent.Readable(set.Topic)); err != nil {
					return err
				}
			}
		}
		bytepool.Put(set.Data)
	}
	return nil
}

func (p *previewer) noteOddLine(line []byte) {
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		p.note("it has NUL bytes; if the input is UTF-16 with no byte-order mark, save it as UTF-8")
	case bytes.IndexByte(line, '\r') >= 0:
		p.note("it has a bare carriage return, which does not end a line")
	case !p.Lines && (line[0] == '{' || bytes.HasPrefix(line, []byte("[{")) || string(line) == "["):
		p.note("it is not one whole JSON object, so it is taken as plain text; JSON Lines has one object on each line")
	}
}

// asSent applies what the writer would do before sending.
func (p *previewer) asSent(m *message.Message) []message.Message {
	decision := p.settings.Kafka.Decide(m)
	switch decision.Action {
	case kafka.SendWhole:
		return []message.Message{*m}
	case kafka.DropOversize:
		p.note("it is over max_message_bytes, so it would be dropped")
	case kafka.DeadLetterOversize:
		p.note("it cannot be cut to max_message_bytes, so it would be a dead letter")
	case kafka.DeadLetterUnencodable:
		p.note("it nests too deeply, or its message would be far larger than the record, so it would be a dead letter")
	}
	return decision.Pieces
}

// note says a thing about the current line, unless it was said of an earlier one.
func (p *previewer) note(text string) {
	if !p.noted[text] {
		p.noted[text] = true
		p.console.notef("line %d: %s", p.line, text)
	}
}

func (p *previewer) print(m message.Readable) (err error) {
	text := p.out.AvailableBuffer()
	if p.JSON {
		text, err = m.AppendLine(text)
		if err != nil {
			return err
		}
	} else {
		text = appendRow(text, "topic", []byte(m.Topic))
		if m.Partition != nil {
			text = appendRow(text, "partition", strconv.AppendInt(nil, int64(*m.Partition), 10))
		}
		if len(m.Key) > 0 {
			text = appendRow(text, "key", m.Key)
		}
		for _, header := range m.Headers {
			text = appendRow(text, "header", bytes.Join([][]byte{header.Name, header.Value}, []byte("=")))
		}
		text = append(appendRow(text, "value", m.Value), '\n')
	}
	_, err = p.out.Write(text)
	return err
}

// appendRow quotes content that would be binary, or would steer a terminal.
func appendRow(dst []byte, label string, content []byte) []byte {
	dst = append(append(dst, label...), strings.Repeat(" ", len("partition ")-len(label))...)
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if !utf8.Valid(content) || bytes.ContainsFunc(content, isControl) {
		return append(strconv.AppendQuote(dst, string(content)), '\n')
	}
	return append(append(dst, content...), '\n')
}
