package buffer

import (
	"errors"
	"time"

	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// openDisk locks the buffer's directory, and takes in what an earlier run left there.
func (b *Buffer) openDisk(files fileSystem) (err error) {
	b.disk, err = openDirectory(b.cfg, files, b.ledger, b.log)
	if err != nil {
		return err
	}
	if err := b.disk.recover(b.adopt); err != nil {
		return errors.Join(err, b.disk.close())
	}
	return nil
}

// adopt takes in a segment left by an earlier run.
func (b *Buffer) adopt(topic string, s *segment) {
	q := b.backlog(topic)
	if log, ok := q.store.(*diskLog); ok {
		log.segments = append(log.segments, s)
	}
	q.account(s.size, s.records)
	q.announce()
	b.ledger.Add(stats.Accepted, topic, "", int(s.records))
}

func (b *Buffer) newStore(topic string) store {
	if b.disk == nil {
		return &memoryLog{}
	}
	return &diskLog{dir: b.disk, topic: topic, held: map[Position]*Block{}}
}

// force adds a set whatever the limits say, for records that are counted against them already.
func (b *Buffer) force(set message.Set, receipt *Receipt) error {
	b.putMu.Lock()
	defer b.putMu.Unlock()
	return b.store([]message.Set{set}, receipt)
}

// stage prepares one block in each queue, or none. It logs and counts a failure. The caller holds putMu.
func (b *Buffer) stage(queues []*Backlog, sets []message.Set) error {
	now := time.Now()
	if b.disk == nil {
		for i, q := range queues {
			_ = q.store.stage(sets[i], now) // memory cannot fail
		}
		return nil
	}
	err := b.disk.writeAll(len(sets), func(i int) error { return queues[i].store.stage(sets[i], now) })
	if err != nil {
		for _, q := range queues {
			q.store.abort()
		}
		b.ledger.Add(stats.Errors, "", causeDisk, 1)
		b.log.Errorf("cannot write to buffer_dir, so the buffer counts as full: %v", rootCause(err))
	}
	return err
}
