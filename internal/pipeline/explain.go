package pipeline

import (
	"fmt"

	"kafka_go/buffer"
	"kafka_go/format"
	"kafka_go/format/redact"
	"kafka_go/internal/logs"
	"kafka_go/internal/settings"
	"kafka_go/internal/stats"
)

// explainer counts and logs every retry, and every record that was not sent as configured.
type explainer struct {
	settings *settings.Settings
	log      *logs.Logger
	ledger   *stats.Ledger
	isPaced  func() bool
}

func (x *explainer) noteFormatting(tag string, result *format.Result) {
	for kind, count := range result.Fallbacks {
		if count > 0 {
			x.noteFallback(format.Fallback(kind), count)
		}
	}
	x.explainMisfits(tag, result.Misfits)
	x.noteRedactions(&result.Redactions)
	if result.Damage != nil {
		x.ledger.Add(stats.Errors, "", "damaged_chunk", 1)
		x.log.Errorf("tag %.200q: %v; the other records are sent", tag, result.Damage)
	}
}

// explainMisfits names the tag, which the writer's own lines about these records cannot. The lines hold no number,
// so that the logger sees one tag's as repeats and leaves room for another's.
func (x *explainer) explainMisfits(tag string, misfits format.Misfits) {
	if misfits.DeadLetters > 0 {
		x.log.Warnf("tag %.200q has a record that cannot be written in this format, so it is a dead letter", tag)
	}
	if misfits.Oversize == 0 {
		return
	}
	const oversize = "tag %.200q has a record that exceeds max_message_bytes, and on_oversize is %s"
	if action := x.settings.OnOversize; action == "split" && x.settings.Format.Kind.OTLP != 0 {
		x.log.Warnf("tag %.200q has a record that exceeds max_message_bytes by itself, so it is a dead letter", tag)
	} else if action == "split" {
		x.log.Infof(oversize, tag, action)
	} else {
		x.log.Warnf(oversize, tag, action)
	}
}

func (x *explainer) noteRedactions(counts *redact.Counts) {
	for rule, count := range counts {
		if count > 0 {
			x.ledger.Add(stats.Redactions, "", stats.Reason(redact.Rule(rule).String()), count)
		}
	}
	if file := x.settings.HMACKeyFile; file != nil {
		if err := file.Err(); err != nil {
			x.log.Warnf("redact_hmac_key_file: %v; the last key stays in use", err)
		}
	}
}

func (x *explainer) noteFallback(kind format.Fallback, count int) {
	x.ledger.Add(stats.Fallbacks, "", kind.Reason(), count)
	switch kind {
	case format.TopicLimit:
		x.log.Warnf("records name more topics than max_topics, so some go to %s", x.settings.Format.FallbackTopic)
	case format.TopicIllegal, format.TopicNotAllowed:
		x.log.Warnf("some records go to %s: %s", x.settings.Format.FallbackTopic, kind.Reason())
	default:
		x.log.Debugf("some records took a fallback: %s", kind.Reason())
	}
}

func (x *explainer) explainFullBuffer(b *buffer.Buffer) {
	x.ledger.Add(stats.Errors, "", stats.BufferFull, 1)
	x.log.Warnf("the buffer is full, so Fluent Bit is asked to retry. %s", whyFull(b.State(), x.isPaced()))
}

func whyFull(state buffer.State, paced bool) string {
	var largestName string
	var largest buffer.TopicState
	for name, topic := range state.Topics {
		failing := topic.Cause != "" && topic.Cause != stats.Slow
		if failing && (topic.Records > largest.Records || topic.Records == largest.Records && name < largestName) {
			largestName, largest = name, topic
		}
	}
	if largestName != "" {
		return fmt.Sprintf("Topic %s is not taking records (%s); its own warning says what to do",
			largestName, largest.Cause)
	}
	if paced {
		return "Records come faster than max_bytes_per_second lets them go. Raise that, or for a burst buffer_size"
	}
	return "Kafka is taking records more slowly than they come. If that is only a burst, raise buffer_size"
}

func (x *explainer) explainUnanswered(receipt *buffer.Receipt) {
	topic, cause := receipt.Holdup()
	switch {
	case topic == "":
	case (cause == "" || cause == stats.Slow) && x.isPaced():
		x.log.Debugf("topic %s waits for max_bytes_per_second, so Fluent Bit is asked to retry", topic)
	case cause == "" || cause == stats.Slow:
		x.ledger.Add(stats.Errors, "", stats.Slow, 1)
		x.log.Warnf("topic %s is slow to acknowledge, so Fluent Bit is asked to retry; the records stay queued. "+
			"Unless another warning gives the cause, check the brokers' load, or raise flush_timeout", topic)
	default:
		x.log.Warnf("topic %s is not taking records (%s), so Fluent Bit is asked to retry; "+
			"the records stay queued", topic, cause)
	}
}
