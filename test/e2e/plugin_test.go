package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"kafka_go/test/rig"
)

var codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

func TestIndependentInstancesOnManyWorkers(t *testing.T) {
	underEachHost(t, func(t *testing.T, start starter) {
		f := newFixture(t, 3, nil)
		var outputs []keys
		levels := keys{"gzip": "9", "lz4": "3", "zstd": "7"}
		for _, codec := range codecs {
			f.CreateTopic(t, f.topic+codec, 3, nil)
			outputs = append(outputs, f.output(keys{
				"topic": f.topic + codec, "compression": codec, "compression_level": levels[codec], "workers": "4",
			}))
		}
		host := start(t, outputs...).Ready()
		for i := range 40 {
			host.Send(fmt.Sprint("tag", i%7), rig.Numbered(500*i, 500*i+500))
		}
		for number, codec := range codecs {
			equal(t, f.Read(t, f.topic+codec, 20_000)[0].Attrs.CompressionType(), uint8(number))
		}
		stop(t, host)
		for _, codec := range codecs {
			equal(t, f.Audit(t, f.topic+codec, 20_000).InAnyOrder(), rig.Audit{})
		}
	})
}

func TestFlushWithoutContext(t *testing.T) {
	f := newFixture(t, 1, nil)
	host := rig.StartTestHost(t, f.output(keys{"test_host_without_context": "on"})).Ready()
	host.Send("tag", rig.Numbered(0, 10))
	equal(t, f.expect(host, 10), rig.Audit{})
}

func TestDamagedChunkIsAnErrorAfterItsGoodRecords(t *testing.T) {
	f := newFixture(t, 1, nil)
	host := rig.StartTestHost(t, f.output(nil)).Ready()
	host.Send("tag", append(rig.Numbered(0, 10), 0xc1, 0xc1))
	host.Await("FLB_ERROR", 1)
	equal(t, f.Count(t, f.topic), 10)
	contains(t, host.Log(), "the 2 bytes from there on cannot be read")
}

func TestBadSettingsStopStartUp(t *testing.T) {
	underEachHost(t, func(t *testing.T, start starter) {
		host := start(t, keys{
			"brokers": "tls://bob:hunter2@127.0.0.1", "topic": "{a", "compression": "zip", "sasl_username": "bob",
		})
		wantFailedStart(t, host)
		contains(t, host.Log(), `brokers "tls://127.0.0.1": credentials do not go in an address`,
			`compression "zip": want none, gzip, snappy, lz4 or zstd`,
			"{a<-- here", "sasl_password: required by PLAIN")
		wantAbsent(t, host.Log(), "hunter2")
	})
}

func TestCheckOnStart(t *testing.T) {
	underEachHost(t, func(t *testing.T, start starter) {
		web := httptest.NewServer(nil)
		defer web.Close()
		output := keys{"brokers": web.Listener.Addr().String(), "topic": "logs", "shutdown_timeout": "0"}
		failing := start(t, output.With(keys{"check_on_start": "fail"}))
		wantFailedStart(t, failing)
		contains(t, failing.Log(), "this port is not Kafka: it speaks HTTP")

		host := start(t, output).Ready()
		host.Send("tag", rig.Numbered(0, 1))
		host.Await("this port is not Kafka: it speaks HTTP", 2) // The check says so, and then the writer.
		stop(t, host)
	})
}

func TestExitWithADeadBrokerSaysWhatIsLeft(t *testing.T) {
	underEachHost(t, func(t *testing.T, start starter) {
		host := start(t, keys{"brokers": rig.FreeAddress(t), "topic": "logs", "shutdown_timeout": "300ms"}).Ready()
		host.Send("tag", rig.Numbered(0, 25))
		host.Await("Records are kept", 1)
		stop(t, host)
		contains(t, host.Log(), "Retry_Limit is lifted",
			"25 records (logs: 25) are not delivered. None was reported safe")
		equal(t, strings.Count(host.Log(), "Records are kept"), 1) // Repeats are held back.
	})
}

func TestHonorRetryLimit(t *testing.T) {
	underEachHost(t, func(t *testing.T, start starter) {
		host := start(t, keys{"brokers": rig.FreeAddress(t), "topic": "logs", "honor_retry_limit": "on"}).Ready()
		host.Send("tag", rig.Numbered(0, 1))
		host.Await("cannot be retried", 1)
	})
}

// The default settings must get through lost acks, leader moves and an outage that overflows the buffer.
func TestOutageThatOverflowsTheBuffer(t *testing.T) {
	underEachHost(t, func(t *testing.T, start starter) {
		f := newFixture(t, 6, nil)
		outage, output := 3*time.Second, f.output(keys{"key_field": "k", "buffer_size": "2M"})
		chunks, size := 20, 1000
		if rig.ApacheLibs() != "" {
			outage, output, chunks, size = time.Minute, f.output(keys{"key_field": "k"}), 100, 5000
		}
		host := start(t, output).Ready()
		sent := 0
		send := func() {
			host.Send("tag", rig.Numbered(sent, sent+size))
			sent += size
		}
		for range 5 {
			lostBefore := f.lostAcks()
			f.Each((*rig.Proxy).LoseAcks)
			send()
			if f.Fake != nil {
				f.Fake.ShufflePartitionLeaders()
			}
			f.AwaitCount(t, f.topic, sent)
			rig.WaitFor(t, "at least one more ack to be lost", func() (int64, bool) {
				lost := f.lostAcks() - lostBefore
				return lost, lost > 0
			})
		}
		equal(t, f.Audit(t, f.topic, sent), rig.Audit{}) // The buffer has accepted these in order.

		// These find room. Later ones are retried by the host, in an order of its choosing.
		acceptedInOrder := sent + chunks/4*size
		f.Each((*rig.Proxy).Down)
		for range chunks {
			send()
			time.Sleep(outage / time.Duration(chunks))
		}
		host.Await("the buffer is full", 1)
		f.Each((*rig.Proxy).Up)
		equal(t, f.expect(host, sent).InAnyOrder(), rig.Audit{})
		equal(t, f.Audit(t, f.topic, acceptedInOrder).Reordered, 0)
	})
}

func TestTailOfAMillionLines(t *testing.T) {
	needFluentBit(t)
	lines := 50_000
	if rig.ApacheLibs() != "" {
		lines = 1_000_000
	}
	var text strings.Builder
	for n := range lines {
		text.WriteString(rig.NumberedLine(n) + "\n")
	}
	path := rig.WriteFile(t, t.TempDir(), "app.log", text.String())
	for _, codec := range codecs {
		t.Run(codec, func(t *testing.T) {
			f := newFixture(t, 6, nil)
			host := rig.StartFluentBit(t, rig.Setup{
				Inputs:  []keys{{"name": "tail", "path": path, "read_from_head": "on"}},
				Outputs: []keys{f.output(keys{"format": "raw", "compression": codec})},
			})
			equal(t, f.expect(host, lines).InAnyOrder(), rig.Audit{})
		})
	}
}

func TestFluentBitRefusals(t *testing.T) {
	needFluentBit(t)
	t.Parallel()
	output, dir := keys{"brokers": rig.FreeAddress(t), "topic": "logs"}, t.TempDir()
	host := rig.StartFluentBit(t, rig.Setup{Outputs: []keys{output.With(keys{"tls": "on"})}})
	wantFailedStart(t, host)
	contains(t, host.Log(), "does not support TLS")

	logFile := filepath.Join(dir, "log")
	awaitInFile := func(text string) {
		rig.WaitFor(t, text, func() (string, bool) {
			log, _ := os.ReadFile(logFile) // It may not exist yet.
			return string(log), strings.Contains(string(log), text)
		})
	}
	rig.StartFluentBit(t, rig.Setup{Service: keys{"daemon": "on", "log_file": logFile}, Outputs: []keys{output}})
	awaitInFile("Set Daemon Off")
	// This line comes from one of Go's own threads.
	rig.StartFluentBit(t, rig.Setup{Service: keys{"log_file": logFile}, Outputs: []keys{output}})
	awaitInFile("start-up check: tcp")
}

func TestWorkersAreRecommendedOnce(t *testing.T) {
	needFluentBit(t)
	f := newFixture(t, 1, nil)
	outputs := []keys{f.output(keys{"workers": "0", "alias": "none"}), f.output(keys{"alias": "one"})}
	host := rig.StartFluentBit(t, rig.Setup{Outputs: outputs}).Ready()
	for i := range 3 {
		host.Send(fmt.Sprint(i), rig.Numbered(i, i+1))
	}
	f.AwaitCount(t, f.topic, 6)
	stop(t, host)
	equal(t, strings.Count(host.Log(), "set workers 1"), 1)
	contains(t, host.Log(), "[output:kafka_go:none] flushes wait")
}

func TestOlderFluentBit(t *testing.T) {
	binary := os.Getenv("FLUENT_BIT_OLD")
	if binary == "" {
		t.Skip("needs an older Fluent Bit named by FLUENT_BIT_OLD")
	}
	f := newFixture(t, 3, nil)
	host := rig.StartFluentBit(t, rig.Setup{Binary: binary, Outputs: []keys{f.output(nil)}}).Ready()
	host.Send("tag", rig.Numbered(0, 1000))
	awaitMetricSum(t, host, "delivered_records_total", 1000)
	host.Reload()
	f.Each((*rig.Proxy).Down)
	host.Send("tag", rig.Numbered(1000, 2000))
	host.Await("failed to flush chunk", 3) // That is more than Retry_Limit's default allows.
	f.Each((*rig.Proxy).Up)
	equal(t, f.expect(host, 2000).InAnyOrder(), rig.Audit{})
}

// A flush that waits must not hold its thread: every chunk is queued although none is answered.
func TestFlushesOverlap(t *testing.T) {
	needFluentBit(t)
	t.Parallel()
	for _, workers := range []string{"0", "1"} {
		t.Run("workers "+workers, func(t *testing.T) {
			f := newFixture(t, 3, nil)
			output := f.output(keys{"workers": workers, "flush_timeout": "1h", "write_timeout": "1h"})
			host := rig.StartFluentBit(t, rig.Setup{Outputs: []keys{output}}).Ready()
			host.Send("first", rig.Numbered(0, 1))
			f.AwaitCount(t, f.topic, 1)
			var thaws []func()
			f.Each(func(p *rig.Proxy) { thaws = append(thaws, p.Freeze()) })
			for n := 1; n <= 200; n++ {
				host.Send(fmt.Sprint("tag", n), rig.Numbered(n, n+1))
			}
			awaitMetricSum(t, host, "pending_records", 200)
			host.Signal(syscall.SIGTERM)
			time.Sleep(4 * time.Second) // This is past Grace, so the host stops while they still wait.
			for _, thaw := range thaws {
				thaw()
			}
			equal(t, host.Wait(), 0)
			equal(t, f.Audit(t, f.topic, 201).InAnyOrder(), rig.Audit{})
		})
	}
}

func TestGoGetsOnlyTheCoresThatTheOutputsNeed(t *testing.T) {
	needFluentBit(t)
	f := newFixture(t, 1, nil)
	for _, c := range []struct {
		given    keys
		variable string
		want     int
	}{
		{nil, "", 1},
		{keys{"buffer_dir": t.TempDir()}, "", 1},
		{keys{"workers": "3"}, "", min(3, runtime.GOMAXPROCS(0))},
		{nil, "5", 5},
	} {
		output := f.output(c.given.With(keys{"log_level": "debug"}))
		host := rig.StartFluentBit(t, rig.Setup{
			Outputs: []keys{output}, Wrapper: []string{"env", "GOMAXPROCS=" + c.variable},
		}).Ready()
		host.Await(fmt.Sprint("cores in use by all kafka_go outputs: ", c.want), 1)
		stop(t, host)
	}
}

// The broker checks each batch's checksum, which covers the values that were not copied into it too.
func TestLargeAndSmallRecordsShareBatches(t *testing.T) {
	f := newFixture(t, 1, nil)
	host := rig.StartTestHost(t, f.output(keys{"format": "raw", "key": "same"})).Ready()
	var lines, records []string
	for n := range 60 {
		lines = append(lines, strings.Repeat(fmt.Sprint(n, " "), 1<<(n%17)))
		records = append(records, `{"log":"`+lines[n]+`"}`)
	}
	host.Send("tag", rig.Chunk(records...))
	for n, record := range f.Read(t, f.topic, len(lines)) {
		equal(t, rig.Difference(string(record.Value), lines[n]), "")
	}
}
