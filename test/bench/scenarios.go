package main

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"kafka_go/test/rig"
)

const mebibyte = 1 << 20

// tailed writes 20,000 lines a second over 200 files, and reports how far behind delivery ends.
func tailed(workers int) {
	const files, perSecond, seconds, tick = 200, 20_000, 15, 100 * time.Millisecond
	const keepingUp = 3 * time.Second // Fluent Bit flushes once a second.
	var t rig.Script
	defer t.Close()
	dir, broker := t.TempDir(), startSink(&t, distant)
	var logs []*os.File
	for i := range files {
		f, err := os.Create(filepath.Join(dir, fmt.Sprintf("%d.log", i)))
		rig.Check(&t, err)
		t.Cleanup(func() { _ = f.Close() })
		logs = append(logs, f)
	}
	ours(rig.Keys{"workers": fmt.Sprint(workers)}).start(&t, broker, rig.Setup{
		Service: rig.Keys{"flush": "1"},
		Inputs:  []rig.Keys{{"name": "tail", "path": dir + "/*.log", "tag": "app.*", "read_from_head": "on"}},
	})
	lines := strings.Repeat(strings.Repeat("word ", 30)+"\n", perSecond/files/int(time.Second/tick))
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for range seconds * time.Second / tick {
		<-ticker.C
		for _, f := range logs {
			_, err := f.WriteString(lines)
			rig.Check(&t, err)
		}
	}
	written := time.Now()
	rig.WaitFor(&t, fmt.Sprint(perSecond*seconds, " tailed lines"), func() (int64, bool) {
		records := broker.records.Load()
		return records, records >= perSecond*seconds
	})
	lag := time.Since(written)
	fmt.Printf("| 200 tailed files at 20,000 records/s for %d s, 20 ms away, memory, `workers %d` |"+
		" last record delivered after %.1f s | keeps up | %s |\n",
		seconds, workers, lag.Seconds(), verdict(lag < keepingUp))
}

// idle compares what the outputs cost when connected with nothing to send.
func (s *saturationSuite) idle() {
	const span = 20 * time.Second
	var t rig.Script
	defer t.Close()
	broker := startSink(&t, network{})
	setup := rig.Setup{Service: rig.Keys{"flush": "1"}}
	peer, own := builtin(s.linger, nil).start(&t, broker, setup), ours(nil).start(&t, broker, setup)
	for _, host := range []*rig.Host{peer, own} {
		host.Send("idle", rig.Numbered(0, 10))
	}
	rig.WaitFor(&t, "the first 20 records", func() (int64, bool) {
		records := broker.records.Load()
		return records, records == 20
	})
	time.Sleep(time.Second)
	peerBefore, ownBefore := peer.CPU(), own.CPU()
	time.Sleep(span)
	peerShare := 100 * float64(peer.CPU()-peerBefore) / float64(span)
	ownShare := 100 * float64(own.CPU()-ownBefore) / float64(span)
	fmt.Printf("| idle CPU, whole process | %.3f%% of a core; built-in %.3f%% | under 0.1%% | %s |\n",
		ownShare, peerShare, verdict(ownShare < 0.1))
	peerMemory, ownMemory := peer.Memory("VmRSS")/mebibyte, own.Memory("VmRSS")/mebibyte
	fmt.Printf("| idle memory | %d MiB; built-in %d MiB | at most 20 MiB more | %s |\n",
		ownMemory, peerMemory, verdict(ownMemory <= peerMemory+20))
}

// outage overfills the memory buffer. The policy is drop, so that Fluent Bit holds no chunks of its own.
func (s *saturationSuite) outage() {
	const bufferSize, allowance = 64, 48
	peak := func(output contender) int64 {
		var t rig.Script
		defer t.Close()
		host := output.start(&t, &sink{address: rig.FreeAddress(&t)}, rig.Setup{Service: rig.Keys{"flush": "0.02"}})
		for i := range 500 {
			next := kubernetesInput.sends[i%len(kubernetesInput.sends)]
			host.Send(next.tag, next.chunk)
			time.Sleep(10 * time.Millisecond)
		}
		host.Ingested()
		return host.Memory("VmHWM") / mebibyte
	}
	if kubernetesInput.sends == nil {
		kubernetesInput.prepare(s.seed)
	}
	added := peak(ours(rig.Keys{"buffer_policy": "drop"})) - peak(null())
	fmt.Printf("| memory in an outage, above `null` | %d MiB | `buffer_size` (%d MiB) plus %d MiB | %s |\n",
		added, bufferSize, allowance, verdict(added <= bufferSize+allowance))
}

// floor returns the CPU time per byte, in nanoseconds, to copy bytes once and write them to a loopback socket.
func floor() float64 {
	const total, step = 1 << 30, 1 << 20
	var t rig.Script
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(&t, err)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{conn}, make([]byte, step))
		}
	}()
	conn, err := net.Dial("tcp", listener.Addr().String())
	rig.Check(&t, err)
	source, batch := []byte(strings.Repeat("x", distinctBytes)), make([]byte, step)

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	rig.Check(&t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before))
	for sent := 0; sent < total && err == nil; sent += step {
		copy(batch, source[sent%len(source):])
		_, err = conn.Write(batch)
	}
	rig.Check(&t, cmp.Or(err, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after), conn.Close(), listener.Close()))
	return float64(after.Nano()-before.Nano()) / total
}
