package kafka

import (
	"context"
	"sync"

	"kafka_go/internal/logs"
)

// loop joins the goroutine that owns a writer's state to those that do its I/O. It is safe for concurrent use.
type loop struct {
	ctx        context.Context
	cancel     context.CancelFunc
	events     chan func()
	goroutines sync.WaitGroup
	log        *logs.Logger
}

func newLoop(log *logs.Logger) *loop {
	ctx, cancel := context.WithCancel(context.Background())
	return &loop{ctx: ctx, cancel: cancel, events: make(chan func(), 64), log: log}
}

// post runs event on the loop, unless that has ended.
func (l *loop) post(event func()) {
	select {
	case l.events <- event:
	case <-l.ctx.Done():
	}
}

// spawn runs I/O off the loop.
func (l *loop) spawn(task func()) {
	l.goroutines.Go(func() {
		defer l.log.Recover(nil)
		task()
	})
}
