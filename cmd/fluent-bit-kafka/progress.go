package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"kafka_go/internal/logs"
)

const (
	redrawInterval = 200 * time.Millisecond
	// Elsewhere than on a terminal, each showing is a line of its own.
	lineInterval = time.Second
	eraseLine    = "\r\x1b[K"
)

// progress keeps one line of standard error up to date, and prints warnings above it. It is safe for concurrent use.
type progress struct {
	out        io.Writer
	onTerminal bool
	inLines    bool // It is shown even where there is no terminal.

	mu      sync.Mutex
	shownAt time.Time
	line    string // This is on the terminal now.
}

func isTerminal(stream io.Writer) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

func newProgress(c *console) *progress {
	return &progress{out: c.err, onTerminal: isTerminal(c.err), shownAt: time.Now()}
}

// show does nothing if it was called a moment ago, so a short command shows no progress at all.
func (p *progress) show(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch since := time.Since(p.shownAt); {
	case p.onTerminal && since >= redrawInterval:
		p.line = line
		p.write(eraseLine + line)
	case p.inLines && since >= lineInterval:
		p.write(line + "\n")
	default:
		return
	}
	p.shownAt = time.Now()
}

// erase takes the line off the terminal.
func (p *progress) erase() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.line != "" {
		p.line = ""
		p.write(eraseLine)
	}
}

func (p *progress) write(text string) { _, _ = io.WriteString(p.out, text) } // There is nowhere left to report it.

func (p *progress) logger() *logs.Logger {
	return logs.New(logs.Warn, func(level logs.Level, text string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.line != "" {
			p.write(eraseLine)
		}
		p.write(fmt.Sprintf("%s: %s\n%s", level, text, p.line))
	})
}

func percent(done, total int64) int64 { return min(100*done/max(total, 1), 100) }
