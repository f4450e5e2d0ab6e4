// Package rig runs the plugin for tests, benchmarks and the demo: hosts to load it, clusters
// for it to send to, and a faulty network between them. Everything listens on loopback.
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
)

// T is the part of testing.TB that the rig needs, so that programs can use it too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	TempDir() string
}

// Script is a T for a program, or for what several tests share.
type Script struct {
	mu       sync.Mutex
	cleanups []func()
}

// Helper implements T.
func (*Script) Helper() {}

// Cleanup implements T.
func (s *Script) Cleanup(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, f)
}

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
	s.mu.Lock()
	cleanups := s.cleanups
	s.cleanups = nil
	s.mu.Unlock()
	for _, f := range slices.Backward(cleanups) {
		f()
	}
}

// Check stops at an error.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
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

// built maps each make target to a function that builds it once.
var built sync.Map

// Build makes a file under bin, and returns its path.
func Build(t T, target string) string {
	t.Helper()
	once, _ := built.LoadOrStore(target, sync.OnceValue(func() error {
		// Packages are tested in parallel, and may want the same file.
		out, err := exec.Command("flock", Root(), "make", "-s", "-C", Root(), target).CombinedOutput()
		if err != nil {
			return fmt.Errorf("make %s: %w\n%s", target, err, out)
		}
		return nil
	}))
	build, _ := once.(func() error)
	Check(t, build())
	return filepath.Join(Root(), target)
}

// These are the targets that Build makes.
const (
	Plugin   = "bin/out_kafka_go.so"
	CLI      = "bin/fluent-bit-kafka"
	testHost = "bin/test-host"
)
