package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"syscall"
)

// These ports are below the ephemeral range, so that no outgoing connection takes one while its server is down.
const firstPort, portCount = 10000, 22000

// FreeAddress returns a loopback address that nothing listens on. Until t's cleanup, no other caller in any process
// is given the same one.
func FreeAddress(t T) string {
	t.Helper()
	return freeAddressFrom(t, rand.IntN(portCount))
}

func freeAddressFrom(t T, offset int) string {
	t.Helper()
	var err error
	for i := range portCount {
		address := fmt.Sprint("127.0.0.1:", firstPort+(offset+i)%portCount)
		err = reserve(t, address)
		if err == nil {
			return address
		}
	}
	t.Fatalf("no port is free; the last gave: %v", err)
	return ""
}

// reserve holds an abstract Unix socket that is named after the address. Only one process can hold a name, and
// Linux releases it when that process dies.
func reserve(t T, address string) error {
	lock, err := net.Listen("unix", "@kafka_go-test-"+address)
	if err != nil {
		return err
	}
	if err := tryListening(address); err != nil {
		_ = lock.Close()
		return err
	}
	t.Cleanup(func() { _ = lock.Close() })
	return nil
}

func tryListening(address string) error {
	// A child that was forked meanwhile would keep the port open until its exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
