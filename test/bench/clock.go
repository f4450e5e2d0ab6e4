package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"kafka_go/test/rig"
)

// shiftChildClocks moves the monotonic clock of the processes that this thread starts from now on.
//
// Fluent Bit flushes on whole seconds of that clock. Several on one machine would all flush at the same instant,
// and each would be measured while it competes for the cores.
func shiftChildClocks(by time.Duration) error {
	if err := unix.Unshare(unix.CLONE_NEWTIME); err != nil {
		return fmt.Errorf("making a time namespace, as only root may: %w", err)
	}
	offset := fmt.Appendf(nil, "%d 0 %d", unix.CLOCK_MONOTONIC, by.Nanoseconds())
	return os.WriteFile(fmt.Sprintf("/proc/%d/timens_offsets", unix.Gettid()), offset, 0)
}

// canShiftClocks returns why runWithShiftedClock would not work here, or nil.
func canShiftClocks() error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // The thread ends with the goroutine, and its namespace with it.
		err := shiftChildClocks(time.Millisecond)
		if err == nil {
			err = exec.Command(rig.FluentBit(), "--version").Run()
		}
		result <- err
	}()
	return <-result
}

// runWithShiftedClock is rig.Run for a process whose monotonic clock is ahead by less than a second.
func runWithShiftedClock(t rig.T, cmd *exec.Cmd, by time.Duration) *rig.Process {
	if by == 0 {
		return rig.Run(t, cmd)
	}
	started, finished := make(chan *rig.Process), make(chan struct{})
	t.Cleanup(func() { close(finished) })
	go func() {
		runtime.LockOSThread()
		rig.Check(t, shiftChildClocks(by))
		started <- rig.Run(t, cmd)
		<-finished // The process is killed when the thread that started it ends.
	}()
	return <-started
}
