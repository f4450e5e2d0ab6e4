package buffer

import (
	"time"

	"kafka_go/internal/message"
)

// stage writes one block in each queue, or none, and reports a failure. The buffer has unused bytes left.
// The caller holds putMu.
func (d *directory) stage(queues []*Backlog, sets []message.Set, from source, unused int64) error {
	size := diskNeeded(queues, sets)
	d.emptyTails.removeBeyond(unused - size)
	write := func() error { return d.writeBlocks(queues, sets) }
	if from == fromBuffer {
		if err := d.room.move(size, write); err != nil {
			return d.report.refuseMove(err)
		}
		return nil
	}
	err := d.room.take(size)
	if err == nil {
		err = write()
	}
	if isNoSpace(err) {
		d.space.ranOut()
	}
	if err != nil {
		d.report.refuse(err)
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
		return d.syncer.syncWritten()
	})
	if err != nil {
		d.syncer.releaseWritten()
		for _, q := range queues {
			q.store.abort()
		}
	}
	return err
}
