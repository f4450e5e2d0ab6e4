package transport

import (
	"net"
	"sync"

	"kafka_go/internal/bytepool"
)

const gatherSize = 256 << 10

// gatheringConn lies beneath TLS, and gathers its 16 KiB records into fewer writes while a request is sent.
type gatheringConn struct {
	net.Conn
	mu   sync.Mutex // TLS also writes from Read.
	held []byte     // It is nil when writes go straight through.
}

func (c *gatheringConn) Write(b []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held == nil {
		return c.Conn.Write(b)
	}
	if len(c.held)+len(b) > cap(c.held) {
		if _, err := c.Conn.Write(c.held); err != nil {
			return 0, err
		}
		c.held = c.held[:0]
	}
	c.held = append(c.held, b...)
	return len(b), nil
}

// gather holds what write writes, and sends the last of it when write returns.
func (c *gatheringConn) gather(write func() error) error {
	c.mu.Lock()
	c.held = bytepool.Get(gatherSize)
	c.mu.Unlock()
	err := write()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		_, err = c.Conn.Write(c.held)
	}
	bytepool.Put(c.held)
	c.held = nil
	return err
}
