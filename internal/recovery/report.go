package recovery

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"kafka_go/format/otlp"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// outcome is what became of one record.
type outcome struct {
	kind   outcomeKind
	detail string
}

type outcomeKind uint8

const (
	undecided outcomeKind = iota
	sent
	sentTruncated

	// These are not this replay's to send.
	unaddressed
	foreign
	notChosen
	incomplete

	// These should have been sent.
	unavailable
	postponed
	refused
	deadLettered
	unfit
	unreadable
)

var outcomeWords = map[outcomeKind]string{
	sent:          "sent",
	sentTruncated: "sent, as on_oversize had truncated them",
	unaddressed:   "passed over: their headers name no topic that they could be sent to",
	foreign:       "left: this output does not send to that topic. If they belong there, name it with --topic",
	notChosen:     "left: --topic does not name it",
	incomplete:    "left: some of their pieces are missing",
	unavailable:   "left",
	postponed:     "left: the group can remember no more topics now. Run it again, or with --topic and a new --group",
	refused:       "left, as they were refused",
	deadLettered:  "dead letters in buffer_dir, as they were refused",
	unfit:         "left, as they cannot be encoded",
	unreadable:    "left, as they are not dead letters; mend or remove their lines",
}

func (o outcome) isSent() bool { return o.kind == sent || o.kind == sentTruncated }

func sentOutcome(m *message.Message) outcome {
	if _, truncated := m.Headers.Last(message.HeaderTruncated); truncated {
		return outcome{kind: sentTruncated}
	}
	return outcome{kind: sent}
}

func refusedFor(reason stats.Reason, detail string) outcome {
	return outcome{refused, fmt.Sprintf("%s: %s", reason, detail)}
}

// countOf returns how many records a letter counts as. An export request has many, as in the output's metrics.
func countOf(letter message.Message) int64 {
	otlp.Recognize(&letter)
	return int64(letter.Count())
}

// mostRows bounds a report, since anyone who can write to a topic can name any number of others.
const mostRows = 200

// Report counts what became of the records.
type Report struct {
	// Sent were delivered, or in a dry run would be tried. Failed are this output's, and were not.
	Sent, Failed int64
	// Copied could not be sent, and were written to the end of their source topic again.
	Copied int64

	rows map[rowName]*Row
}

type rowName struct {
	topic string
	kind  outcomeKind
}

// Row is the records for one topic that ended in the same way.
type Row struct {
	Topic   string
	Records int64
	// Result has the first record's detail, which may quote its text.
	Result string
}

func (r *Report) add(topic string, o outcome, records int64) {
	if o.isSent() {
		r.Sent += records
	} else if o.kind >= unavailable {
		r.Failed += records
	}
	name := rowName{cmp.Or(topic, "-"), o.kind}
	if r.rows[name] == nil && len(r.rows) >= mostRows {
		name.topic = stats.OtherTopics
	}
	if r.rows == nil {
		r.rows = map[rowName]*Row{}
	}
	if r.rows[name] == nil {
		r.rows[name] = &Row{Topic: name.topic, Result: outcomeWords[o.kind]}
		if o.detail != "" {
			r.rows[name].Result += fmt.Sprintf(": %.400s", o.detail)
		}
	}
	r.rows[name].Records += records
}

// Rows lists what was sent first.
func (r *Report) Rows() (rows []Row) {
	for _, name := range slices.SortedFunc(maps.Keys(r.rows), func(a, b rowName) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.topic, b.topic))
	}) {
		rows = append(rows, *r.rows[name])
	}
	return rows
}
