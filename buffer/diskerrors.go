package buffer

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"kafka_go/internal/stats"
)

const causeDisk stats.Reason = "disk"

var errPanic = errors.New("internal error")

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func isReadOnly(err error) bool {
	return errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission)
}

func isNoSpace(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// diskReporter logs and counts a directory's failures, with advice. It is safe for concurrent use.
type diskReporter struct{ dir *directory }

// refuse logs and counts a failure that keeps new records out of the buffer.
func (r *diskReporter) refuse(err error) {
	r.dir.ledger.Add(stats.Errors, "", causeDisk, 1)
	r.dir.log.Errorf("cannot write to buffer_dir, so the buffer counts as full: %v", r.explain(err))
}

// refuseMove counts a failure that keeps records where they are in the buffer, and returns it for the writer to log.
func (r *diskReporter) refuseMove(err error) error {
	r.dir.ledger.Add(stats.Errors, "", causeDisk, 1)
	return r.explain(err)
}

// warn logs and counts a failure whose worst result is that records are sent twice after a restart.
func (r *diskReporter) warn(action string, err error) {
	if !isMissing(err) {
		r.dir.ledger.Add(stats.Errors, "", causeDisk, 1)
		r.dir.log.Warnf("cannot %s a file in buffer_dir, so a restart may send some records twice: %v",
			action, r.explain(err))
	}
}

// explain adds what an operator can do about an error.
func (r *diskReporter) explain(err error) error {
	return fmt.Errorf("%w. %s", rootCause(err), r.advice(err))
}

func (r *diskReporter) advice(err error) string {
	switch {
	case errors.Is(err, errMargin), isNoSpace(err):
		if r.dir.quarantine.size() > 0 {
			return "Free space on that volume or enlarge it; " +
				DeadLetterFile + " and " + damagedDir + "/ may be moved away"
		}
		return "Free space on that volume or enlarge it; raising buffer_size will not help"
	case errors.Is(err, syscall.EROFS):
		return "What is queued is still sent. Mount the volume read-write; if it was, see the kernel's log"
	case errors.Is(err, fs.ErrPermission):
		return "What is queued is still sent. Let Fluent Bit's user write to the directory and its files"
	case errors.Is(err, ErrInUse):
		return "Stop the other one"
	case errors.Is(err, errDeadLettersLocked):
		return "A replay holds it for a moment; if this lasts, end that replay"
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return "Raise the limit on open files"
	case errors.Is(err, errBlockTooLarge):
		return "Send fewer or smaller fields"
	case errors.Is(err, errPanic):
		return "Please report it"
	default:
		return "Check the disk under buffer_dir"
	}
}

// rootCause drops the file's name from an error, so that repeats of it read the same.
func rootCause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", filepath.Dir(pathErr.Path), pathErr.Err)
	}
	return err
}

// guarded turns a panic in action into an error, which on a goroutine of ours would otherwise end Fluent Bit.
func guarded(action func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v: %s", errPanic, cause, debug.Stack())
		}
	}()
	return action()
}

func (r *diskReporter) removed(topic string) {
	r.dir.ledger.Add(stats.Errors, "", stats.Damaged, 1)
	r.dir.log.Errorf("records for topic %s are lost, and counted as dropped: their file in buffer_dir was removed",
		topic)
}
