// Package recovery gets records back, for the CLI: it reads an output's topics, and sends dead letters, fallback
// records and stuck backlogs to where they belong.
//
// Every source is dealt with a window at a time: its records are sent, Kafka's answers are awaited, and only then
// does the source forget those that were delivered. A record that is not delivered stays where it was.
package recovery

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"kafka_go/internal/logs"
	"kafka_go/internal/message"
	"kafka_go/internal/settings"
	"kafka_go/kafka"
	"kafka_go/kafka/consume"
)

// Options is what reading and replaying have in common.
type Options struct {
	Settings *settings.Settings
	// Topics, unless it is empty, takes the place of the topics that the output may send to.
	Topics []string
	// Patience is how long a failure is waited out.
	Patience time.Duration
	Log      *logs.Logger
	// Progress is told now and then how much is done, in any unit.
	Progress func(done, total int64)
}

func (o *Options) consumerConfig() consume.Config {
	note := func(text string) { o.Log.Each(logs.Warn, text) }
	return consume.Config{Access: o.Settings.Kafka.Access, Patience: o.Patience, Note: note}
}

// Replay sends records again to the topics that they were meant for.
type Replay struct {
	Options
	// DryRun sends and changes nothing. The report says what would be tried.
	DryRun bool
	// Reformat lets a record be sent in another format, or schema, than its topic was thought to have.
	Reformat bool
	Report   Report

	client    *consume.Client
	sender    *sender
	reencoder *reencoder
	topics    map[string]outcome // It says why a topic is not tried. The zero outcome means that it is.
}

// NewReplay connects to nothing yet.
func NewReplay(options Options) *Replay {
	r := &Replay{
		Options: options, client: consume.New(options.consumerConfig()), topics: map[string]outcome{},
		sender: newSender(options.Settings.Kafka, options.Patience, options.Log),
	}
	r.reencoder = newReencoder(r)
	return r
}

// Close hangs up.
func (r *Replay) Close() {
	r.sender.close()
	r.client.Close()
}

// prepare returns a letter as it is to be sent to topic. If it is not to be, the result has an outcome already.
// The result shares the letter's bytes.
func (r *Replay) prepare(ctx context.Context, topic string, letter *message.Message) (*outgoing, error) {
	record := &outgoing{topic: topic}
	var err error
	if record.outcome, err = r.checkTopic(ctx, topic); err != nil || record.outcome.kind != undecided {
		return record, err
	}
	record.message = message.Message{
		Key: letter.Key, Value: letter.Value, Flags: letter.Flags, Partition: message.AnyPartition,
		Headers: withoutLabels(letter.Headers, topic), Time: r.timeOf(letter),
	}
	record.outcome, err = r.reencoder.suit(ctx, record, letter.Headers)
	if err != nil || record.outcome.kind != undecided || !r.DryRun {
		return record, err
	}
	record.outcome = sentOutcome(&record.message)
	if decision := r.sender.cfg.Decide(&record.message); decision.Action == kafka.DeadLetterOversize {
		record.outcome = refusedFor(decision.Reason, decision.Detail)
	}
	return record, nil
}

// checkTopic returns why a topic is not to be tried, if it is not.
func (r *Replay) checkTopic(ctx context.Context, topic string) (outcome, error) {
	if len(r.Topics) > 0 && !slices.Contains(r.Topics, topic) {
		return outcome{kind: notChosen}, nil
	}
	if known, ok := r.topics[topic]; ok {
		return known, nil
	}
	why, err := r.client.Unwritable(ctx, topic)
	if err != nil {
		return outcome{}, err
	}
	const mostRemembered = 100_000
	if len(r.topics) == mostRemembered {
		clear(r.topics)
	}
	r.topics[topic] = outcome{}
	if why != nil {
		r.topics[topic] = outcome{unavailable, why.Advice()}
	}
	return r.topics[topic], nil
}

// withoutLabels drops the headers that say why a record is not in topic. A dead letter that goes back to
// fallback_topic keeps that topic's, since they still hold.
func withoutLabels(headers message.Headers, topic string) message.Headers {
	meantFor, _ := headers.Last(message.HeaderFallbackTopic)
	return headers.Without(func(name string) bool {
		isFallback := name == message.HeaderFallbackReason || name == message.HeaderFallbackTopic
		return strings.HasPrefix(name, "dead_letter.") || isFallback && string(meantFor) == topic
	})
}

// timeOf follows kafka_timestamp. Under event it is never 0, since a batch cannot mix that with other times.
func (r *Replay) timeOf(letter *message.Message) int64 {
	if !r.Settings.Format.EventTimestamp {
		return 0
	}
	text, _ := letter.Headers.Last(message.HeaderDeadLetterTimestamp)
	if own, err := strconv.ParseInt(string(text), 10, 64); err == nil && own > 0 {
		return own
	}
	if letter.Time > 0 {
		return letter.Time
	}
	return time.Now().UnixMilli()
}

// window is the records that are sent together, each with what its source needs to know of it.
type window[Source any] struct {
	records []*outgoing
	sources []Source
	bytes   int
}

// add takes the size of the memory that the record holds.
func (w *window[Source]) add(record *outgoing, source Source, size int) {
	w.records, w.sources, w.bytes = append(w.records, record), append(w.sources, source), w.bytes+size
}

func (w *window[Source]) full() bool {
	return len(w.records) >= windowRecords || w.bytes >= windowBytes
}

// take returns the window's records, and starts afresh.
func (w *window[Source]) take() ([]*outgoing, []Source) {
	taken := *w
	*w = window[Source]{}
	return taken.records, taken.sources
}

func errNotRemembered(records []*outgoing, cause error) error {
	delivered := int64(0)
	for _, record := range records {
		if record.outcome.isSent() {
			delivered += record.count
		}
	}
	if delivered == 0 {
		return cause
	}
	return fmt.Errorf("%w\nThe last %d records were sent, but that could not be noted: the next run sends them again",
		cause, delivered)
}
