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

// syncer makes writes durable. It is guarded by Buffer.putMu.
type syncer struct {
	dir      *directory
	enabled  bool        // It never changes.
	unsynced []*openFile // Their last block is written, and not yet synced.
	created  bool        // A file was made since the directory was last synced.
}

// syncWritten makes the blocks that were written durable, and the name of any file that was made for them.
// The caller holds putMu.
func (s *syncer) syncWritten() error {
	defer s.releaseWritten()
	if !s.enabled {
		return nil
	}
	if err := syncAll(s.unsynced); err != nil {
		return err
	}
	return s.syncNames()
}

func (s *syncer) releaseWritten() {
	for _, f := range s.unsynced {
		s.dir.open.release(f)
	}
	clear(s.unsynced)
	s.unsynced = s.unsynced[:0]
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

func (s *syncer) syncNames() error {
	if !s.created {
		return nil
	}
	err := s.dir.use(".", os.O_RDONLY, file.Sync)
	s.created = err != nil
	return err
}

// writeDurably adds data to a file that has this size, or none of it. It makes the file if need be.
func (s *syncer) writeDurably(name string, size int64, data []byte) error {
	s.created = s.created || size == 0
	return s.dir.use(name, os.O_WRONLY|os.O_CREATE, func(f file) error {
		err := f.writeAt(size, data)
		if err == nil && s.enabled {
			err = errors.Join(f.syncData(), s.syncNames())
		}
		if err != nil {
			_ = f.Truncate(size) // At worst a torn line stays.
		}
		return err
	})
}
