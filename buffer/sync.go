package buffer

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// Syncs run one after another for up to serialSyncTime, which costs the least CPU. On a slow disk the rest
	// run together, so that their waits overlap.
	serialSyncTime = 10 * time.Millisecond
	parallelSyncs  = 8
)

// syncWritten makes the blocks that were written durable, and the name of any file that was made for them.
// The caller holds putMu.
func (d *directory) syncWritten() error {
	defer d.releaseWritten()
	if !d.sync {
		return nil
	}
	if err := syncAll(d.unsynced); err != nil {
		return err
	}
	return d.syncNames()
}

func (d *directory) releaseWritten() {
	for _, f := range d.unsynced {
		d.open.release(f)
	}
	clear(d.unsynced)
	d.unsynced = d.unsynced[:0]
}

func syncAll(files []*openFile) error {
	if len(files) > 1 {
		// With all of them under way, one commit of the file system's journal covers them all.
		for _, f := range files {
			f.startSync()
		}
	}
	for start := time.Now(); len(files) > 0; files = files[1:] {
		if len(files) > 1 && time.Since(start) > serialSyncTime {
			return syncTogether(files)
		}
		if err := files[0].syncData(); err != nil {
			return err
		}
	}
	return nil
}

func syncTogether(files []*openFile) error {
	var group errgroup.Group
	group.SetLimit(parallelSyncs)
	for _, f := range files {
		group.Go(func() error { return guarded(f.syncData) })
	}
	return group.Wait()
}

func (d *directory) syncNames() error {
	if !d.created {
		return nil
	}
	err := d.use(".", os.O_RDONLY, file.Sync)
	d.created = err != nil
	return err
}

// writeDurably adds data to a file that has this size, or none of it. It makes the file if need be.
func (d *directory) writeDurably(name string, size int64, data []byte) error {
	d.created = d.created || size == 0
	return d.use(name, os.O_WRONLY|os.O_CREATE, func(f file) error {
		err := f.writeAt(size, data)
		if err == nil && d.sync {
			err = errors.Join(f.syncData(), d.syncNames())
		}
		if err != nil {
			_ = f.Truncate(size) // At worst a torn line stays.
		}
		return err
	})
}
