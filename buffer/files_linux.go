package buffer

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

func (osFiles) volume(dir string) (volume, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return volume{}, err
	}
	unit := uint64(stat.Frsize)
	return volume{size: int64(stat.Blocks * unit), free: int64(stat.Bavail * unit), blockSize: int64(unit)}, nil
}

func (f osFile) writeAt(offset int64, parts ...[]byte) error {
	var written int
	err := f.call("write", func(fd int) (err error) {
		written, err = unix.Pwritev(fd, parts, offset)
		return err
	})
	if err != nil {
		return err
	}
	return f.writeEach(offset, parts, written) // This finishes a short write, or finds out what cut it short.
}

func (f osFile) startSync() {
	_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // syncData reports any failure.
}

func (f osFile) syncData() error { return f.call("sync", unix.Fdatasync) }

func (f osFile) allocate(offset, size int64) error {
	err := f.call("allocate", func(fd int) error { return unix.Fallocate(fd, 0, offset, size) })
	if errors.Is(err, errors.ErrUnsupported) {
		return f.writeZeros(offset, size)
	}
	return err
}

func (f osFile) punchHole(offset, size int64) error {
	const mode = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_KEEP_SIZE
	return f.call("punch", func(fd int) error { return unix.Fallocate(fd, mode, offset, size) })
}

// call makes a system call on the file, again if one of the host's signals interrupts it.
func (f osFile) call(name string, syscall func(fd int) error) error {
	err := syscall(int(f.Fd()))
	for errors.Is(err, unix.EINTR) {
		err = syscall(int(f.Fd()))
	}
	if err != nil {
		return &fs.PathError{Op: name, Path: f.Name(), Err: err}
	}
	return nil
}
