package recovery

import (
	"context"
	"fmt"
	"math"
	"time"

	"kafka_go/buffer"
	"kafka_go/format/otlp"
	"kafka_go/internal/bytepool"
	"kafka_go/internal/logs"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
	"kafka_go/kafka"
	"kafka_go/kafka/diagnosis"
)

const (
	// A window is the records that are sent together. A command that is killed may send that many again.
	windowRecords, windowBytes = 1000, 4 << 20

	// absenceWait lets a topic or a right that was just made reach every broker.
	absenceWait = 2 * time.Second
	// answerWait is how long a sender that is interrupted waits for the records that are on their way.
	answerWait = 10 * time.Second
)

// outgoing is one record on its way.
type outgoing struct {
	topic   string
	message message.Message
	count   int64   // A replay counts it as this many records.
	outcome outcome // The sender fills it in, unless it is set already.
	refusal *buffer.Refusal
	receipt *buffer.Receipt
}

// sender sends records with the output's own writer, and says what became of each. It never diverts, drops or
// dead-letters one, and creates no topic.
type sender struct {
	cfg      kafka.Config
	patience time.Duration
	log      *logs.Logger

	buffer *buffer.Buffer // It and the writer are nil until there is something to send.
	writer *kafka.Delivery
	stuck  map[string]outcome // These topics are not tried again.
}

func newSender(cfg kafka.Config, patience time.Duration, log *logs.Logger) *sender {
	cfg.HandBackRefused, cfg.AutoCreateTopics, cfg.FallbackTopic, cfg.MaxAttempts = true, false, "", 0
	cfg.Standby = nil // Records go back within the cluster that was chosen.
	if cfg.Acks == 0 {
		cfg.Acks = kafka.AllReplicas
	}
	shrink := cfg.Shrink
	cfg.Shrink = func(m *message.Message, limit int) []message.Message {
		// An export request goes whole or not at all, since only whole ones can be left where they are.
		if shrink == nil || m.Flags&message.DeadLetter == 0 && otlp.Recognize(new(*m)) {
			return nil
		}
		return shrink(m, limit)
	}
	return &sender{cfg: cfg, patience: patience, log: log, stuck: map[string]outcome{}}
}

// send returns once every record has an outcome. If ctx ends, it waits a little longer.
func (s *sender) send(ctx context.Context, records []*outgoing) error {
	for _, record := range records {
		if record.outcome.kind == undecided {
			record.outcome = s.stuck[record.topic]
		}
		if record.outcome.kind == undecided {
			if err := s.offer(record); err != nil {
				return err
			}
		}
	}
	if s.writer == nil {
		return nil
	}
	waiting := s.wait(ctx)
	for topic, state := range waiting {
		s.stuck[topic] = outcome{unavailable, fmt.Sprintf("it took no records (%s)", state.Cause)}
		if state.Cause == "" {
			s.stuck[topic] = outcome{unavailable, "it did not answer in time"}
		}
	}
	if len(waiting) > 0 {
		s.close()
	}
	for _, record := range records {
		s.readReceipt(record)
	}
	return nil
}

func (s *sender) offer(record *outgoing) (err error) {
	if s.writer == nil {
		ledger := stats.NewLedger(1)
		// The window is the limit.
		if s.buffer, err = buffer.Open(buffer.Config{Size: math.MaxInt64 / 16}, ledger, s.log); err != nil {
			return err
		}
		if s.writer, err = kafka.Start(s.cfg, s.buffer, ledger, s.log); err != nil {
			return err
		}
	}
	m := record.message
	m.Flags, m.Records = m.Flags&^message.OTLP, 0
	set := message.Set{Topic: record.topic, Data: bytepool.Get(m.Size() + len(m.HashKey) + message.MostFraming)}
	set.Add(&m)
	record.receipt = s.buffer.NewReceipt()
	_, err = s.buffer.Offer([]message.Set{set}, time.Time{}, record.receipt)
	return err
}

// wait returns the topics that still have records when there is no point in waiting any longer.
func (s *sender) wait(ctx context.Context) (waiting map[string]buffer.TopicState) {
	last, movedAt, awakeAt := int64(-1), time.Now(), time.Now()
	for pause := 200 * time.Microsecond; ; pause = min(pause*5/4, 20*time.Millisecond) {
		if left, _ := s.buffer.Pending(); left == 0 {
			return nil
		} else if left != last || s.writer.Status().SincePaced == 0 {
			last, movedAt = left, time.Now()
		}
		waiting = map[string]buffer.TopicState{}
		limit := min(absenceWait, s.patience)
		for topic, state := range s.buffer.State().Topics {
			if state.Records == 0 {
				continue
			}
			waiting[topic] = state
			cause := diagnosis.Cause(state.Cause)
			if cause != diagnosis.CauseMissingTopic && cause != diagnosis.CauseAuthorization {
				limit = s.patience
			}
		}
		if ctx.Err() == nil {
			awakeAt = time.Now()
		}
		if time.Since(movedAt) > limit || time.Since(awakeAt) > answerWait {
			return waiting
		}
		time.Sleep(pause)
	}
}

func (s *sender) readReceipt(record *outgoing) {
	if record.receipt == nil {
		return
	}
	record.refusal = record.receipt.Refusal()
	switch {
	case !record.receipt.Settled():
		record.outcome = s.stuck[record.topic]
	case record.refusal != nil:
		record.outcome = refusedFor(record.refusal.Reason, record.refusal.Detail)
	default:
		record.outcome = sentOutcome(&record.message)
	}
}

// close gives up the records that are left, after a moment for the answers that are due. A later send starts afresh.
func (s *sender) close() {
	if s.writer != nil {
		s.writer.Close(time.Second / 2)
		s.buffer, s.writer = nil, nil // A buffer in memory holds nothing that has to be released.
	}
}
