package rig

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Process is a child whose output is kept. It is killed at cleanup.
type Process struct {
	t     T
	cmd   *exec.Cmd
	ended chan struct{}

	mu  sync.Mutex
	log bytes.Buffer
}

// Run starts a command.
func Run(t T, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p, p
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	Check(t, cmd.Start())
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // Wait returns the exit code
	}()
	t.Cleanup(p.Kill)
	return p
}

func (p *Process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(b)
}

// Log is everything printed so far.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// Tail is the end of the log, for failure messages.
func (p *Process) Tail() string {
	log := p.Log()
	return log[max(len(log)-6000, 0):]
}

// Ended reports whether the process has exited.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Await waits until text has been printed count times.
func (p *Process) Await(text string, count int) {
	p.t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(10 * time.Millisecond) {
		over := p.Ended() || time.Now().After(deadline)
		if strings.Count(p.Log(), text) >= count {
			return
		}
		if over {
			p.t.Fatalf("%q was not printed %d times:\n%s", text, count, p.Tail())
		}
	}
}

// Signal sends a signal, if the process is still there.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// SignalSideThreads sends a signal to each thread but the main one and those named spared.
func (p *Process) SignalSideThreads(signal syscall.Signal, spared string) {
	pid := p.cmd.Process.Pid
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid)) // The process, or any thread, may have ended.
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/comm", pid, id))
		if id != pid && strings.TrimSpace(string(name)) != spared {
			_ = unix.Tgkill(pid, id, signal)
		}
	}
}

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.ended
}

// Wait returns the exit code, which is -1 after a signal.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		p.t.Fatalf("the process did not end:\n%s", p.Tail())
	}
	return p.cmd.ProcessState.ExitCode()
}

// CPU is the time that all its threads have used.
func (p *Process) CPU() time.Duration {
	const schedulerClock = 2
	var used unix.Timespec
	Check(p.t, unix.ClockGettime(int32(^p.cmd.Process.Pid<<3|schedulerClock), &used))
	return time.Duration(used.Nano())
}

// Memory returns a field of /proc/PID/status, such as VmRSS or VmHWM, in bytes.
func (p *Process) Memory(field string) int64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	Check(p.t, err)
	kib, err := strconv.ParseInt(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 10, 64)
	Check(p.t, err)
	return kib << 10
}

// Descriptors counts its open files.
func (p *Process) Descriptors() int {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.cmd.Process.Pid))
	Check(p.t, err)
	return len(entries)
}

// DescriptorsOf counts its open files of one kind, such as eventfd or socket.
func (p *Process) DescriptorsOf(kind string) (count int) {
	links, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.cmd.Process.Pid))
	Check(p.t, err)
	for _, link := range links {
		target, _ := os.Readlink(link) // It may have been closed since it was listed.
		if strings.Contains(target, kind) {
			count++
		}
	}
	return count
}
