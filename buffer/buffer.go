// Package buffer is the bounded queue between the formatter and the Kafka writer. It does no networking.
//
// Invariants:
//   - A chunk's records for one topic enter whole or not at all, as one block in that topic's backlog.
//   - A record leaves only when the writer settles it. Reading consumes nothing, so the writer can
//     put records back and read them again; that is how a stuck partition costs no memory.
//   - Backlogs are independent: one that is stuck holds only its own space.
//
// Any goroutine may call Offer. Records leave through the Reader, which belongs to one goroutine, the writer's.
// docs/disk-format.md describes the files.
package buffer

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"kafka_go/internal/logs"
	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// Config sizes a buffer and says where it lives.
type Config struct {
	Dir       string // It is empty for a buffer in memory.
	Size      int64
	MaxEvents int64 // Zero means no limit.
	Drop      bool  // What does not fit is discarded, instead of waiting for room.
	Sync      bool
	// ManyTopics is set if records can go to more than one topic, so that room is kept for each.
	ManyTopics bool
}

// ErrFull means that a chunk found no room in time.
var ErrFull = errors.New("the buffer is full")

// Buffer holds accepted records until they are settled.
type Buffer struct {
	cfg    Config
	ledger *stats.Ledger
	log    *logs.Logger
	disk   *directory // It is nil for a buffer in memory.
	wake   chan struct{}
	putMu  sync.Mutex // It is held while a chunk is written, so that mu need not be.
	reader Reader

	mu       sync.Mutex
	backlogs map[string]*Backlog
	arrivals []*Backlog
	use      usage
	room     chan struct{} // It is closed when there may be room. It is nil if nobody waits.
	watched  map[*Receipt]struct{}
	// inherited is how many bytes an earlier run, or the output before a reload, left.
	inherited int64
	// lastTopic is the topic that most recently asked for room.
	lastTopic string
}

type usage struct{ bytes, events int64 }

// Open returns a buffer. With a directory, it holds whatever an earlier run left undelivered.
func Open(cfg Config, ledger *stats.Ledger, log *logs.Logger) (*Buffer, error) {
	return open(cfg, osFiles{}, ledger, log)
}

func open(cfg Config, files fileSystem, ledger *stats.Ledger, log *logs.Logger) (*Buffer, error) {
	b := &Buffer{
		cfg: cfg, ledger: ledger, log: log, wake: make(chan struct{}, 1),
		backlogs: map[string]*Backlog{}, watched: map[*Receipt]struct{}{},
	}
	b.reader.buffer = b
	if cfg.Dir == "" {
		return b, nil
	}
	if err := b.openDisk(files); err != nil {
		return nil, err
	}
	b.noteInherited()
	return b, nil
}

// Durable reports whether accepted records survive the process.
func (b *Buffer) Durable() bool { return b.disk != nil }

// KeepsData reports whether a block's data stays in place after ReadBlock, until all its records are settled.
func (b *Buffer) KeepsData() bool { return b.disk == nil }

// backlog returns a topic's backlog, adding it if need be. The caller holds mu.
func (b *Buffer) backlog(topic string) *Backlog {
	q := b.backlogs[topic]
	if q == nil {
		q = &Backlog{Topic: topic, buffer: b, store: b.newStore(topic), awaited: map[Position]*Receipt{}}
		b.backlogs[topic] = q
	}
	return q
}

// Backlog returns a topic's backlog, which may be empty.
func (b *Buffer) Backlog(topic string) *Backlog {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.backlog(topic)
}

func (b *Buffer) allBacklogs() []*Backlog {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Values(b.backlogs))
}

// Reader returns the buffer's one reader. Once its user has closed it, another may use it.
func (b *Buffer) Reader() *Reader { return &b.reader }

// State is the buffer's use at one moment.
type State struct {
	Bytes, Limit int64
	Records      int64
	Topics       map[string]TopicState
}

// TopicState is one backlog's part of State.
type TopicState struct {
	Records int64
	Oldest  time.Time // It is zero if there are no records.
	// Cause says why records wait. It is empty if the topic is healthy, or has no records.
	Cause stats.Reason
}

// State describes what is pending.
func (b *Buffer) State() State {
	b.mu.Lock()
	defer b.mu.Unlock()
	state := State{b.use.bytes, b.cfg.Size, b.use.events, make(map[string]TopicState, len(b.backlogs))}
	for topic, q := range b.backlogs {
		state.Topics[topic] = TopicState{q.use.events, q.store.oldest(), q.waitCause()}
	}
	return state
}

// Pending returns how many records, and how many bytes of them, are not settled.
func (b *Buffer) Pending() (records, bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.use.events, b.use.bytes
}

// Watched returns how many receipts are being waited for.
func (b *Buffer) Watched() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.watched)
}

// Close releases the buffer, once the writer has stopped.
// What a memory buffer still holds is counted as dropped.
func (b *Buffer) Close() error {
	b.reader.SaveProgress()
	b.putMu.Lock()
	defer b.putMu.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	for receipt := range b.watched {
		receipt.report(Pending)
	}
	if b.disk != nil {
		return b.disk.close()
	}
	for _, q := range b.backlogs {
		if q.use.events > 0 {
			b.ledger.Add(stats.Dropped, q.Topic, stats.Shutdown, int(q.use.events))
		}
	}
	b.backlogs, b.arrivals, b.use = map[string]*Backlog{}, nil, usage{}
	return nil
}

// openDisk locks the buffer's directory, and takes in what an earlier run left there.
func (b *Buffer) openDisk(files fileSystem) (err error) {
	b.putMu.Lock()
	defer b.putMu.Unlock()
	b.disk, err = openDirectory(b.cfg, files, b.ledger, b.log)
	if err != nil {
		return err
	}
	if err := b.disk.loadBacklog(b.adopt); err != nil {
		return errors.Join(err, b.disk.release())
	}
	b.disk.upkeep = startUpkeep(b)
	return nil
}

// adopt takes in a segment left by an earlier run.
func (b *Buffer) adopt(s *segment) {
	q := b.backlog(s.topic)
	if log, ok := q.store.(*diskLog); ok {
		log.adopt(s)
	}
	q.account(s.size, s.records)
	q.announce()
	b.ledger.Add(stats.Accepted, s.topic, "", int(s.records))
}

func (b *Buffer) newStore(topic string) store {
	if b.disk == nil {
		return &memoryLog{mu: &b.mu}
	}
	return &diskLog{dir: b.disk, topic: topic}
}

// NewReceipt returns a receipt that follows no records yet.
func (b *Buffer) NewReceipt() *Receipt { return &Receipt{buffer: b} }

// KeepDeadLetters adds a set of dead letters to the directory's file, all or none. It may use the reserve.
func (b *Buffer) KeepDeadLetters(letters *message.Set) error {
	lines, err := deadLetterLines(letters)
	if err != nil {
		return err
	}
	b.putMu.Lock()
	defer b.putMu.Unlock()
	return b.disk.deadLetters.add(lines)
}
