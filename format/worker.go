package format

import (
	"errors"
	"fmt"

	"kafka_go/format/chunk"
	"kafka_go/format/redact"
	"kafka_go/internal/message"
)

// worker formats one chunk at a time. It is pooled for the sake of its scratch space and its shapes.
type worker struct {
	config      *Config
	redactor    *redact.Redactor // It is nil if nothing is to be redacted.
	rewriting   chunk.Rewriting
	record      record
	templates   renderer
	router      router
	allowance   allowance
	deadLetters deadLetterWriter
	output      output
	misfits     Misfits

	// The format has one of these two.
	encoder      recordEncoder
	chunkEncoder chunkEncoder

	signals *signalsEncoder // It is nil unless the format is OTLP.

	// scratch holds a message on its way to a set.
	scratch []byte
}

func newWorker(f *Formatter) *worker {
	w := &worker{config: &f.config, output: newOutput()}
	w.record.init(w.config, f.filterRules)
	w.templates, w.router, w.deadLetters = newRenderer(w), newRouter(w, f.topics), newDeadLetterWriter(w)
	if w.config.Redaction.Enabled() {
		w.redactor = redact.New(&w.config.Redaction)
		w.rewriting.Rewriter = w.redactor
	}
	if kind := w.config.Kind; kind.newChunkEncoder != nil {
		w.chunkEncoder = kind.newChunkEncoder(w)
	} else {
		w.encoder = kind.newEncoder(w)
	}
	if w.config.Kind.OTLP != 0 {
		w.signals = newSignalsEncoder(w)
	}
	return w
}

func (w *worker) format(tag string, events []byte) Result {
	size, damaged := len(events), 0
	var redactions redact.Counts
	if w.redactor != nil {
		w.redactor.StartChunk()
		events, damaged = w.rewriting.Apply(events)
		redactions = w.redactor.Counts()
	}
	w.startChunk(tag, events)

	err := w.encodeChunk()
	if err != nil {
		w.output.discard()
		return Result{Retry: err}
	}
	emptyMembers := w.output.emptyMembers()
	result := Result{
		Sets: w.output.take(len(events)), Fallbacks: w.record.fallbacks, Misfits: w.misfits, Redactions: redactions,
	}
	result.Damage = damageAtEnd(size, damaged+len(w.record.Rest))
	if reporter, ok := w.encoder.(chunkReporter); ok {
		reporter.report(&result)
	}
	for i, waiting := range result.Waiting {
		result.Waiting[i].Members = emptyMembers[waiting.Topic]
	}
	return result
}

func (w *worker) startChunk(tag string, events []byte) {
	w.record.startChunk(tag, events)
	w.router.startChunk()
	w.allowance, w.misfits = newAllowance(len(events)), Misfits{}
}

// damageAtEnd returns the error for a chunk whose last bytes cannot be read, or nil if there are none.
func damageAtEnd(size, damaged int) error {
	if damaged == 0 {
		return nil
	}
	return fmt.Errorf("the chunk is damaged at byte %d; the %d bytes from there on cannot be read",
		max(size-damaged, 0), damaged)
}

func (w *worker) encodeChunk() error {
	if w.chunkEncoder != nil {
		return w.chunkEncoder.encodeChunk()
	}
	if starter, ok := w.encoder.(chunkStarter); ok {
		starter.startChunk()
	}
	for number := uint64(0); w.record.next(); number++ {
		w.router.route()
		w.output.noteMember(w.router.topics.targets, number)
		err := w.addRecord()
		if err != nil {
			return err
		}
	}
	return nil
}

// addRecord adds the current record to each of its topics' sets.
func (w *worker) addRecord() error {
	targets := w.router.topics.targets
	set := &w.output.sets[targets[0]]
	w.output.makeRoom(targets[0], w.record.size, len(w.record.Rest))
	start := len(set.Data)
	data, err := w.appendMessage(set.Data, set.Topic)
	var encoded []byte
	if err == nil {
		set.Data, encoded = data, data[start:]
		set.Count++
	} else if !errors.Is(err, errWaiting) {
		return err
	}

	for _, target := range targets[1:] {
		if w.config.Kind.variesByTopic {
			encoded, err = w.appendMessage(w.scratch[:0], w.output.sets[target].Topic)
			if errors.Is(err, errWaiting) {
				continue
			} else if err != nil {
				return err
			}
			w.scratch = encoded
		}
		w.output.addEncoded(target, encoded, w.router.topics.labelsFor(target))
	}
	return nil
}

// appendMessage appends the current record's message, or the dead letter that takes its place.
func (w *worker) appendMessage(dst []byte, topic string) ([]byte, error) {
	m, start := &w.router.message, len(dst)
	dst = message.Begin(dst)
	copies := len(w.router.topics.targets)
	if w.config.Kind.variesByTopic {
		copies = 1 // Each topic's message comes this way.
	}
	w.allowance.begin(w.record.size, copies)
	out, flags, err := w.encoder.encode(dst, topic)
	if err != nil {
		if bad, ok := errors.AsType[*badRecordError](err); ok {
			return w.appendDeadLetter(dst[:start], bad.reason), nil
		}
		return nil, err
	}
	size := len(out) - len(dst) + w.router.overhead()
	if !w.allowance.isOwn(size) && !w.allowance.useReserves(size) {
		return w.appendDeadLetter(out[:start], ""), nil
	}
	m.Flags = flags
	if w.record.json.TooDeep {
		m.Flags |= message.TooDeep
		w.misfits.DeadLetters++
	} else if size-len(m.HashKey) > w.config.MaxMessageSize {
		if flags&(message.Schema|message.LogRecord) == message.Schema {
			w.misfits.DeadLetters++
			return w.deadLetters.appendOversize(out[:start], size-len(m.HashKey)), nil
		}
		w.misfits.Oversize++
	}
	return message.Finish(out, start, m), nil
}

func (w *worker) appendDeadLetter(dst []byte, reason string) []byte {
	w.misfits.DeadLetters++
	return w.deadLetters.append(dst, reason)
}

// reject is for a chunkEncoder. It adds the current record, once routed, to each of its topics as a dead letter.
func (w *worker) reject(reason string) {
	targets := w.router.topics.targets
	w.allowance.begin(w.record.size, len(targets))
	w.scratch = w.appendDeadLetter(w.scratch[:0], reason)
	w.output.addEncoded(targets[0], w.scratch, nil)
	for _, target := range targets[1:] {
		w.output.addEncoded(target, w.scratch, w.router.topics.labelsFor(target))
	}
}
