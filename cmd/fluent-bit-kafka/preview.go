package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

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
	schemas   *previewSchemas
	out       *bufio.Writer
	noted     map[string]bool

	// The lines that one read gave are gathered in a chunk, since each call of the formatter has a cost.
	chunk   []byte
	pending []pendingRecord
	readAt  time.Time
	// oneByOne is set once a chunk's messages could not be matched to its lines, as with several topics.
	oneByOne bool

	message [1]message.Message // This is being shown. As an array, it is also a list that needs no allocation.
}

// pendingRecord is a line of the input, and the place of its event in the chunk.
type pendingRecord struct{ line, start, end int }

func (cmd *previewCommand) Run(c *console) error {
	s, err := cmd.one(c, settings.Section{NoConnection: true})
	if err != nil {
		return err
	}
	if !s.Enabled {
		return errors.New("enabled is off, so every record is discarded; add -p enabled=on to preview")
	}
	schemas := newPreviewSchemas(c, s)
	p := &previewer{
		previewCommand: cmd, console: c, settings: s, formatter: format.New(s.Format), schemas: schemas,
		out: bufio.NewWriterSize(c.out, 256<<10), noted: map[string]bool{},
		oneByOne: s.Format.Kind.OTLP != 0, // Otherwise the lines of one read would share a request.
	}
	number := 0
	for line, err := range textfile.Lines(p, maxLine) {
		if err != nil {
			return errors.Join(p.showPending(), err)
		}
		number++
		p.add(number, line)
	}
	return p.showPending()
}

// Read reads the input. It first shows what is ready, since it may have to wait, as behind tail -f.
func (p *previewer) Read(b []byte) (int, error) {
	if err := p.showPending(); err != nil {
		return 0, err
	}
	n, err := p.console.in.Read(b)
	p.readAt = cmp.Or(p.Time, time.Now())
	return n, err
}

func (p *previewer) add(number int, line []byte) {
	trimmed := bytes.TrimSpace(line)
	if len(trimmed) == 0 {
		return
	}
	start, isJSON := len(p.chunk), false
	if !p.Lines {
		p.chunk, isJSON = events.AppendJSON(p.chunk, p.readAt, trimmed)
	}
	if !isJSON {
		p.chunk = events.AppendLine(p.chunk, p.readAt, p.settings.Format.LineKey, line)
		p.noteOddLine(number, trimmed)
	}
	p.pending = append(p.pending, pendingRecord{number, start, len(p.chunk)})
}

func (p *previewer) showPending() error {
	records, chunk := p.pending, p.chunk
	p.pending, p.chunk = records[:0], chunk[:0]
	if len(records) > 1 && !p.oneByOne {
		result := p.formatter.Format(p.Tag, chunk)
		p.oneByOne = len(result.Sets) != 1 || countMessages(result.Sets[0]) != len(records) || len(result.Waiting) > 0
		// A new note must name its line, which only a call for each line can tell.
		if !p.oneByOne && len(p.newNotes(&result)) == 0 {
			return errors.Join(p.showSet(result.Sets[0], records), p.out.Flush())
		}
	}
	for i, record := range records {
		if err := p.showOne(chunk[record.start:record.end], records[i:i+1]); err != nil {
			return errors.Join(err, p.out.Flush())
		}
	}
	return p.out.Flush()
}

// countMessages may give less than the set's Count of records, since an OTLP request holds several.
func countMessages(set message.Set) (count int) {
	for range set.All {
		count++
	}
	return count
}

func (p *previewer) showOne(event []byte, record []pendingRecord) error {
	result := p.formatter.Format(p.Tag, event)
	if err := cmp.Or(result.Retry, p.schemas.lack(&result)); err != nil {
		return fmt.Errorf("line %d cannot be formatted now: %w", record[0].line, err)
	}
	for _, note := range p.newNotes(&result) {
		p.note(record[0].line, note)
	}
	for _, set := range result.Sets {
		if err := p.showSet(set, record); err != nil {
			return err
		}
	}
	return nil
}

// showSet prints messages that came from one record, or from one record each.
func (p *previewer) showSet(set message.Set, records []pendingRecord) error {
	defer bytepool.Put(set.Data)
	for i, rest := 0, set.Data; len(rest) > 0; i++ {
		rest = p.message[0].Decode(rest)
		for _, sent := range p.asSent(records[min(i, len(records)-1)].line) {
			shown, err := p.schemas.readable(&sent, set.Topic)
			if err == nil {
				err = printMessage(p.out, shown, p.JSON)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// newNotes returns what there is to say about a result, and has not been said.
func (p *previewer) newNotes(result *format.Result) (notes []string) {
	for kind, count := range result.Fallbacks {
		if count > 0 {
			notes = append(notes, "it takes a fallback: "+string(format.Fallback(kind).Reason()))
		}
	}
	for rule, count := range result.Redactions {
		if count > 0 {
			notes = append(notes, "it is redacted by the rule "+redact.Rule(rule).String())
		}
	}
	notes = append(notes, unplacedNotes(result, len(p.noted))...)
	return slices.DeleteFunc(notes, func(note string) bool { return p.noted[note] })
}

func (p *previewer) noteOddLine(number int, line []byte) {
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		p.note(number, "it has NUL bytes; if the input is UTF-16 with no byte-order mark, save it as UTF-8")
	case bytes.IndexByte(line, '\r') >= 0:
		p.note(number, "it has a bare carriage return, which does not end a line")
	case !p.Lines && (line[0] == '{' || bytes.HasPrefix(line, []byte("[{")) || string(line) == "["):
		p.note(number,
			"it is not one whole JSON object, so it is taken as plain text; JSON Lines has one object on each line")
	}
}

// asSent applies what the writer would do before sending.
func (p *previewer) asSent(number int) []message.Message {
	decision := p.settings.Kafka.Decide(&p.message[0])
	switch decision.Action {
	case kafka.SendWhole:
		return p.message[:]
	case kafka.DropOversize:
		p.note(number, "it is over max_message_bytes, so it would be dropped")
	case kafka.DeadLetterOversize:
		p.note(number, "it cannot be cut to max_message_bytes, so it would be a dead letter")
	case kafka.DeadLetterUnencodable:
		p.note(number, "it would be a dead letter: "+decision.Detail)
	}
	return decision.Pieces
}

// note says a thing about a line, unless it was said of an earlier one.
func (p *previewer) note(number int, text string) {
	if !p.noted[text] {
		p.noted[text] = true
		p.console.notef("line %d: %s", number, text)
	}
}
