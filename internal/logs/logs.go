// Package logs is the plugin's logger: levelled, one line a message, and quiet about repeats.
package logs

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
)

// Level has Fluent Bit's numbering.
type Level int

// These are the levels, most severe first.
const (
	Error Level = iota + 1
	Warn
	Info
	Debug
)

func (l Level) String() string { return [...]string{"off", "error", "warn", "info", "debug"}[l] }

// Within one window, a call site prints each distinct text once, and at most burst texts.
const (
	window = 30 * time.Second
	burst  = 8
)

// Logger is safe for concurrent use.
type Logger struct {
	level Level
	write func(Level, string)

	mu    sync.Mutex
	sites map[string]*site // The key is the format string.
}

type site struct {
	since   time.Time
	printed []string
	skipped int
}

// New returns a logger that hands write every message at level or more severe.
func New(level Level, write func(Level, string)) *Logger {
	return &Logger{level: level, write: write, sites: map[string]*site{}}
}

// Errorf reports lost or stuck records.
func (l *Logger) Errorf(format string, args ...any) { l.logf(Error, format, args...) }

// Warnf reports trouble that the plugin expects to recover from.
func (l *Logger) Warnf(format string, args ...any) { l.logf(Warn, format, args...) }

// Infof reports a change of state.
func (l *Logger) Infof(format string, args ...any) { l.logf(Info, format, args...) }

// Debugf reports detail.
func (l *Logger) Debugf(format string, args ...any) { l.logf(Debug, format, args...) }

// Each prints every line, with no limit on repeats. It is for lists that are printed once.
func (l *Logger) Each(level Level, lines ...string) {
	if level > l.level {
		return
	}
	for _, line := range lines {
		l.write(level, strings.Map(printable, line))
	}
}

// Recover, when deferred, turns a panic into a log message and then calls onPanic, if there is one.
func (l *Logger) Recover(onPanic func()) {
	if cause := recover(); cause != nil {
		l.Errorf("internal error, please report it: %v: %s", cause, debug.Stack())
		if onPanic != nil {
			onPanic()
		}
	}
}

func (l *Logger) logf(level Level, format string, args ...any) {
	if level > l.level {
		return
	}
	text := fmt.Sprintf(format, args...)
	skipped, admitted := l.admit(format, text)
	if skipped > 0 {
		text += fmt.Sprintf(" (%d similar messages were not shown)", skipped)
	}
	if admitted {
		l.Each(level, text)
	}
}

func (l *Logger) admit(format, text string) (skipped int, admitted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.sites[format]
	if s == nil || time.Since(s.since) >= window {
		if s != nil {
			skipped = s.skipped
		}
		s = &site{since: time.Now()}
		l.sites[format] = s
	}
	if len(s.printed) == burst || slices.Contains(s.printed, text) {
		s.skipped++
		return 0, false
	}
	s.printed = append(s.printed, text)
	return skipped, true
}

// printable keeps text from a tag or a broker from forging log lines.
func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}
