package buffer

import (
	"errors"
	"time"

	"kafka_go/internal/message"
	"kafka_go/internal/stats"
)

// openDisk locks the buffer's directory, and takes in what an earlier run left there.
func (b *Buffer) openDisk(files fileSystem) (err error) {
	b.putMu.Lock()
	defer b.putMu.Unlock()
	b.disk, err = openDirectory(b.cfg, files, b.ledger, b.log)
	if err != nil {
		return err
	}
	if err := b.disk.recover(b.adopt); err != nil {
		return errors.Join(err, b.disk.release())
	}
	b.disk.upkeep = time.AfterFunc(busyUpkeep, b.keepUp)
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
		return &memoryLog{}
	}
	return &diskLog{dir: b.disk, topic: topic}
}

// force adds a set whatever the limits say, for records that are counted against them already.
// On disk it may use the reserve, and the caller logs a failure.
func (b *Buffer) force(set message.Set, receipt *Receipt) error {
	b.putMu.Lock()
	defer b.putMu.Unlock()
	if b.disk != nil {
		b.disk.moving = true
		defer func() { b.disk.moving = false }()
	}
	return b.store([]message.Set{set}, receipt)
}

// stage prepares one block in each queue, or none. It reports a failure. The caller holds putMu, and not mu.
func (b *Buffer) stage(queues []*Backlog, sets []message.Set) error {
	d := b.disk
	if d == nil {
		return stageEach(queues, sets) // Memory cannot fail.
	}
	if len(sets) == 0 {
		return nil
	}
	size := diskNeeded(queues, sets)
	_, used := b.Pending()
	d.removeSparesBeyond(b.cfg.Size - used - size)
	write := func() error { return d.writeBlocks(queues, sets) }
	if d.moving {
		if err := d.move(size, write); err != nil {
			return d.refuseMove(err)
		}
		return nil
	}
	err := d.takeRoom(size)
	if err == nil {
		err = write()
	}
	if isNoSpace(err) {
		d.space.ranOut()
	}
	if err != nil {
		d.refuse(err)
		return err
	}
	d.space.topUpReserve()
	return nil
}

func stageEach(queues []*Backlog, sets []message.Set) error {
	now := time.Now()
	for i, q := range queues {
		if err := q.store.stage(sets[i], now); err != nil {
			return err
		}
	}
	return nil
}

func diskNeeded(queues []*Backlog, sets []message.Set) (size int64) {
	for i, q := range queues {
		if log, ok := q.store.(*diskLog); ok {
			size += log.dir.space.growth(log.tailSize(), blockSize(&sets[i]))
		}
	}
	return size
}

// writeBlocks writes and syncs one block in each queue, or takes them all back.
func (d *directory) writeBlocks(queues []*Backlog, sets []message.Set) error {
	err := guarded(func() error {
		if err := stageEach(queues, sets); err != nil {
			return err
		}
		return d.syncWritten()
	})
	if err != nil {
		d.releaseWritten()
		for _, q := range queues {
			q.store.abort()
		}
	}
	return err
}
