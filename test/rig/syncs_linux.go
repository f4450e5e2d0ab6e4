package rig

import (
	"errors"
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Syncs counts calls of fdatasync, and can make them fail as a broken disk would.
type Syncs struct {
	Count atomic.Int64
	Fail  atomic.Bool // While it is set, each call fails with EIO.
}

// WatchSyncs watches the processes that the calling goroutine starts from now on. They inherit a seccomp filter from
// its thread, which no other goroutine uses and which ends with it.
func WatchSyncs(t T) *Syncs {
	t.Helper()
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // This loads the system call's number.
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FDATASYNC, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	Check(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		t.Fatalf("cannot install a seccomp filter: %v", errno)
	}
	syncs := &Syncs{}
	go syncs.answerAll(int(listener))
	return syncs
}

// answerAll returns when nothing uses the filter any more.
func (s *Syncs) answerAll(listener int) {
	defer func() { _ = unix.Close(listener) }()
	for {
		polled := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		_, err := unix.Poll(polled, -1)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || polled[0].Revents&unix.POLLHUP != 0 {
			return
		}
		s.answerOne(uintptr(listener))
	}
}

// A call that a signal interrupts can be neither received nor answered, and is made again.
func (s *Syncs) answerOne(listener uintptr) {
	var call struct { // This is struct seccomp_notif.
		id uint64
		_  [72]byte
	}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call)))
	if errno != 0 {
		return
	}
	answer := struct { // This is struct seccomp_notif_resp.
		id    uint64
		_     int64
		errno int32
		flags uint32
	}{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	if s.Fail.Load() {
		answer.errno, answer.flags = -int32(unix.EIO), 0
	}
	s.Count.Add(1)
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
}
