// Package rig runs the plugin for tests, benchmarks and the demo: hosts to load it, clusters
// for it to send to, and a faulty network between them. Everything listens on loopback.
package rig

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"
)

// T is the part of testing.TB that the rig needs, so that programs can use it too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	TempDir() string
}

// Script is a T for a program.
type Script struct{ cleanups []func() }

// Helper implements T.
func (*Script) Helper() {}

// Cleanup implements T.
func (s *Script) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

// Fatalf implements T. It panics, so that deferred Closes stop what was started.
func (*Script) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

// TempDir implements T.
func (s *Script) TempDir() string {
	dir, err := os.MkdirTemp("", "kafka_go")
	Check(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Close runs the cleanups, last first.
func (s *Script) Close() {
	for _, f := range slices.Backward(s.cleanups) {
		f()
	}
	s.cleanups = nil
}

// Check stops at an error.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Patience bounds every wait. It is long because it only matters when something is broken.
const Patience = 2 * time.Minute

// Eventually waits until done returns true.
func Eventually(t T, what string, done func() bool) {
	t.Helper()
	for deadline, pause := time.Now().Add(Patience), time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// Root is the top of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Dir(filepath.Dir(filepath.Dir(file)))
}

// WriteFile makes a file in dir, and returns its path.
func WriteFile(t T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

var ports = struct {
	sync.Mutex
	next int
}{next: os.Getpid() * 400}

// FreeAddress returns a loopback address that nothing listens on. Its port is below the ephemeral
// range, so that no outgoing connection takes it while a server is down.
func FreeAddress(t T) string {
	t.Helper()
	const first, count = 10000, 22000
	ports.Lock()
	defer ports.Unlock()
	for range count {
		ports.next++
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", first+ports.next%count)); err == nil {
			Check(t, listener.Close())
			return listener.Addr().String()
		}
	}
	t.Fatalf("no free port")
	return ""
}

var built sync.Map // make target to the error of building it, computed once

// Build makes a file under bin, and returns its path.
func Build(t T, target string) string {
	t.Helper()
	once, _ := built.LoadOrStore(target, sync.OnceValue(func() error {
		// Packages are tested in parallel, and may want the same file.
		if out, err := exec.Command("flock", Root(), "make", "-s", "-C", Root(), target).CombinedOutput(); err != nil {
			return fmt.Errorf("make %s: %w\n%s", target, err, out)
		}
		return nil
	}))
	build, _ := once.(func() error)
	Check(t, build())
	return filepath.Join(Root(), target)
}

// The things that Build makes.
const (
	Plugin   = "bin/out_kafka_go.so"
	CLI      = "bin/fluent-bit-kafka"
	testHost = "bin/test-host"
)
