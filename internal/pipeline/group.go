package pipeline

import (
	"errors"
	"runtime"
	"slices"

	"kafka_go/buffer"
	"kafka_go/format"
	"kafka_go/internal/bytepool"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// On a node, each flush interval brings a small chunk for every tag. Begun together, they share
// one write, one sync and one produce request, and each still gets a verdict of its own.

// Chunk is what Fluent Bit flushes. Data must stay valid until the verdict.
type Chunk struct {
	Tag  string
	Data []byte
}

const largeChunk = 256 << 10

// Begin is BeginGroup for one chunk.
func (p *Pipeline) Begin(tag string, chunk []byte) *Flush {
	return &p.BeginGroup([]Chunk{{tag, chunk}})[0]
}

// BeginGroup formats and queues chunks in order, but for the records that an earlier try has queued.
// With a disk buffer, it returns once they are synced.
func (p *Pipeline) BeginGroup(chunks []Chunk) []Flush {
	flushes, deadline := make([]Flush, len(chunks)), p.flushDeadline()
	entering := make([]entry, 0, len(chunks))
	blocked := p.settings.Enabled && p.buffer.Blocked()
	for i, chunk := range chunks {
		flushes[i] = Flush{pipeline: p, chunk: chunk, deadline: deadline}
		if e, ok := flushes[i].prepare(blocked); ok {
			entering = append(entering, e)
		}
	}
	entering = p.awaitSchemas(entering)
	if p.settings.WaitForDelivery || len(entering) == 1 {
		// A receipt follows whole blocks, so each of these chunks needs its own.
		for i := range entering {
			p.enterAlone(&entering[i])
		}
	} else if len(entering) > 1 {
		p.enterTogether(entering)
	}
	if len(chunks[0].Data) >= largeChunk {
		runtime.Gosched() // The writer may share this core, and should get the messages while they are in its cache.
	}
	return flushes
}

// entry is a formatted chunk on its way into the buffer.
type entry struct {
	flush  *Flush
	result format.Result
	// If the set of fallback_topic has taken in diverted sets, these are they, and the digests of all that it holds.
	diversions []diversion
	inFallback []setDigest
}

// prepare formats the chunk, and reports whether it has anything to put in the buffer.
func (f *Flush) prepare(blocked bool) (e entry, ok bool) {
	p := f.pipeline
	// A chunk that causes a panic stays with Fluent Bit, and holds up no other in its group.
	defer p.log.Recover(func() { f.turnedAway = true })
	if p.ignores(f.chunk) {
		return e, false
	}
	if !p.settings.Enabled {
		count := format.Count(f.chunk.Data)
		p.ledger.Add(stats.Accepted, "", "", count)
		p.ledger.Add(stats.Dropped, "", stats.Disabled, count)
		return e, false
	}
	if !p.tickets.empty() {
		f.ticket = p.tickets.claim(f.identify())
	}
	if f.ticket.wholeChunkEntered() {
		return e, false
	}
	if blocked {
		f.turnedAway = true
		p.explainer.explainFullBuffer(p.buffer)
		return e, false
	}
	return f.formatRest()
}

// formatRest formats the chunk, and keeps what an earlier try has not queued.
func (f *Flush) formatRest() (e entry, ok bool) {
	p := f.pipeline
	defer p.log.Recover(func() { f.turnedAway = true })
	result, diversions := p.format(f.chunk)
	e = entry{flush: f, result: result}
	if e.result.Retry != nil {
		f.turnedAway = true
		p.log.Warnf("tag %.200q: %v, so Fluent Bit is asked to retry", f.chunk.Tag, e.result.Retry)
		return e, false
	}
	f.ticket.keepStillToEnter(&e.result)
	if len(diversions) > 0 {
		e.divert(diversions, p.settings.Format.FallbackTopic)
	}
	return e, true
}

func (p *Pipeline) enterAlone(e *entry) {
	t := &e.flush.ticket
	if t.receipt == nil && p.settings.WaitForDelivery {
		t.receipt = p.buffer.NewReceipt()
	}
	leftOut, err := p.buffer.Offer(e.result.Sets, e.flush.deadline, t.receipt)
	p.noteEntry(e, leftOut, err)
	message.Recycle(leftOut)
}

// enterTogether joins the chunks' sets into one for each topic.
func (p *Pipeline) enterTogether(entries []entry) {
	leftOut, err := p.buffer.Offer(joinByTopic(entries), entries[0].flush.deadline, nil)
	for i := range entries {
		e := &entries[i]
		var ownLeftOut []message.Set
		for _, set := range e.result.Sets {
			if slices.ContainsFunc(leftOut, func(joined message.Set) bool { return joined.Topic == set.Topic }) {
				ownLeftOut = append(ownLeftOut, set)
			}
		}
		p.noteEntry(e, ownLeftOut, err)
		message.Recycle(e.result.Sets)
	}
	message.Recycle(leftOut)
}

func joinByTopic(entries []entry) []message.Set {
	sizes := map[string]int{}
	for i := range entries {
		for _, set := range entries[i].result.Sets {
			sizes[set.Topic] += len(set.Data)
		}
	}
	joined, places := make([]message.Set, 0, len(sizes)), make(map[string]int, len(sizes))
	for i := range entries {
		for _, set := range entries[i].result.Sets {
			at, known := places[set.Topic]
			if !known {
				at, places[set.Topic] = len(joined), len(joined)
				joined = append(joined, message.Set{Topic: set.Topic, Data: bytepool.Get(sizes[set.Topic])})
			}
			joined[at].Data = append(joined[at].Data, set.Data...)
			joined[at].Count += set.Count
			joined[at].HasRequests = joined[at].HasRequests || set.HasRequests
		}
	}
	return joined
}

// noteEntry records in the chunk's ticket that all its topics have entered the buffer, but those whose sets are left
// out and those that wait for a schema.
func (p *Pipeline) noteEntry(e *entry, leftOut []message.Set, why error) {
	f := e.flush
	f.turnedAway = len(leftOut) > 0 || len(e.result.Waiting) > 0
	if len(leftOut) > 0 && errors.Is(why, buffer.ErrFull) {
		p.explainer.explainFullBuffer(p.buffer)
	}
	p.noteSchemas(e, leftOut)
	if f.turnedAway && len(leftOut) == len(e.result.Sets) {
		return
	}
	if f.ticket.entered {
		p.explainer.explainMisfits(f.chunk.Tag, e.result.Misfits) // A topic that was waiting has shown none before.
	} else {
		p.explainer.noteFormatting(f.chunk.Tag, &e.result)
	}
	f.ticket.entered, f.ticket.damaged, f.ticket.leftOut = true, e.result.Damage != nil, nil
	for i := range leftOut {
		if e.inFallback != nil && leftOut[i].Topic == p.settings.Format.FallbackTopic {
			f.ticket.leftOut = append(f.ticket.leftOut, e.inFallback...)
		} else {
			f.ticket.leftOut = append(f.ticket.leftOut, digestOf(&leftOut[i]))
		}
	}
	for _, waiting := range e.result.Waiting {
		f.ticket.leftOut = append(f.ticket.leftOut, digestOfWaiting(waiting))
	}
}

// So many queued bytes, or waiting flushes, keep the writer busy. More would only cost memory, since each flush has a
// stack in the host.
const overlapBytes, overlapFlushes = 6 << 20, 512

// HasSlack reports whether it would help to begin another flush while one waits.
func (p *Pipeline) HasSlack() bool {
	_, bytes := p.buffer.Pending()
	return !p.stopping() && bytes < min(overlapBytes, p.settings.Buffer.Size/2) && p.buffer.Watched() < overlapFlushes
}
