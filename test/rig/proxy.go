package rig

import (
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Proxy stands in front of a broker, and fails on demand.
type Proxy struct {
	Address string
	t       T
	target  string

	// Delay is added to each direction of the connections made after it is set.
	Delay atomic.Int64
	// Sent counts the bytes passed to the broker.
	Sent atomic.Int64
	// LostAcks counts the responses that LoseAcks has swallowed.
	LostAcks atomic.Int64

	losing atomic.Bool
	frozen sync.RWMutex

	mu       sync.Mutex
	listener net.Listener
	conns    map[net.Conn]bool
}

// StartProxy forwards a free address to target.
func StartProxy(t T, target string) *Proxy {
	p := &Proxy{Address: FreeAddress(t), t: t, target: target, conns: map[net.Conn]bool{}}
	p.Up()
	t.Cleanup(p.Down)
	return p
}

// Up ends an outage.
func (p *Proxy) Up() {
	// A child process that is being started may hold the last listener for a moment.
	var listener net.Listener
	WaitFor(p.t, p.Address+" to be free", func() (string, bool) {
		var err error
		listener, err = net.Listen("tcp", p.Address)
		return fmt.Sprint(err), err == nil
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listener = listener
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(listener, client)
		}
	}()
}

// Down cuts every connection and refuses new ones.
func (p *Proxy) Down() {
	p.mu.Lock()
	if p.listener != nil {
		_ = p.listener.Close()
		p.listener = nil
	}
	p.mu.Unlock()
	p.Cut()
}

// Cut closes every connection.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.conns {
		_ = conn.Close()
	}
	clear(p.conns)
}

// LoseAcks swallows the next response to something large enough to be a batch, and cuts that connection.
func (p *Proxy) LoseAcks() { p.losing.Store(true) }

// Freeze holds all traffic, as a paused broker would, until thaw is called.
func (p *Proxy) Freeze() (thaw func()) {
	p.frozen.Lock()
	return p.frozen.Unlock
}

func (p *Proxy) serve(listener net.Listener, client net.Conn) {
	defer func() { _ = client.Close() }()
	broker, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer func() { _ = broker.Close() }()
	p.mu.Lock()
	up := p.listener == listener
	p.conns[client] = true
	p.mu.Unlock()
	if !up {
		return
	}
	const smallestBatch = 1000
	var unanswered atomic.Int64
	ended := make(chan struct{}, 2)
	go p.pump(broker, client, ended, func(n int) bool {
		p.Sent.Add(int64(n))
		unanswered.Add(int64(n))
		return true
	})
	go p.pump(client, broker, ended, func(int) bool {
		lose := unanswered.Swap(0) >= smallestBatch && p.losing.CompareAndSwap(true, false)
		if lose {
			p.LostAcks.Add(1)
		}
		return !lose
	})
	<-ended
}

type packet struct {
	data *[128 << 10]byte
	size int
	due  time.Time
}

var packets = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// pump copies until either side fails or pass says no.
func (p *Proxy) pump(to io.Writer, from io.Reader, ended chan<- struct{}, pass func(size int) bool) {
	delay, inTransit := time.Duration(p.Delay.Load()), make(chan packet, 256)
	go func() {
		defer close(inTransit)
		for {
			data, _ := packets.Get().(*[128 << 10]byte)
			size, err := from.Read(data[:])
			if err != nil || !pass(size) {
				return
			}
			inTransit <- packet{data, size, time.Now().Add(delay)}
		}
	}()
	for next := range inTransit {
		time.Sleep(time.Until(next.due))
		p.frozen.RLock()
		p.frozen.RUnlock() //nolint:staticcheck // This only waits for the thaw.
		_, err := to.Write(next.data[:next.size])
		packets.Put(next.data)
		if err != nil {
			break
		}
	}
	ended <- struct{}{}
	for range inTransit {
	}
}
