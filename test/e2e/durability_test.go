package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"kafka_go/test/rig"
)

// inBothModes runs a test under Fluent Bit with its filesystem storage, with our buffer in memory and on disk.
func inBothModes(t *testing.T, topicSettings keys, test func(t *testing.T, f *fixture, start func() *rig.Host)) {
	needFluentBit(t)
	t.Parallel()
	for _, mode := range []string{"memory", "disk"} {
		t.Run(mode, func(t *testing.T) {
			f, dir := newFixture(t, 3, topicSettings), t.TempDir()
			output := f.output(nil)
			if mode == "disk" {
				output["buffer_dir"] = filepath.Join(dir, "buffer")
			}
			test(t, f, func() *rig.Host {
				setup := rig.Setup{Dir: dir, Forward: keys{"storage.type": "filesystem"}, Outputs: []keys{output}}
				return rig.StartFluentBit(t, setup).Ready()
			})
		})
	}
}

func TestKillDuringAnOutage(t *testing.T) {
	inBothModes(t, nil, func(t *testing.T, f *fixture, start func() *rig.Host) {
		f.Each((*rig.Proxy).Down)
		host := start()
		host.Send("tag", rig.Numbered(0, 10_000))
		awaitMetricSum(t, host, "pending_records", 10_000)
		host.Kill()
		f.Each((*rig.Proxy).Up)
		equal(t, f.expect(start(), 10_000).InAnyOrder(), rig.Audit{})
	})
}

func TestOversizeRecordAmongOthers(t *testing.T) {
	inBothModes(t, nil, func(t *testing.T, f *fixture, start func() *rig.Host) {
		host := start()
		host.Send("tag", append(rig.Chunk(`{"log":"`+strings.Repeat("x", 1_500_000)+`"}`), rig.Numbered(0, 100)...))
		f.AwaitCount(t, f.topic, 102)
		equal(t, f.expect(host, 100), rig.Audit{Foreign: 2}) // Those are the large record's two pieces.
	})
}

func TestLowTopicLimit(t *testing.T) {
	inBothModes(t, keys{"max.message.bytes": "65536"}, func(t *testing.T, f *fixture, start func() *rig.Host) {
		var chunk []byte
		for n := range 300 {
			chunk = append(chunk, rig.Chunk(fmt.Sprintf(`{"n":%d,"log":"%s"}`, n, strings.Repeat("x", 2000)))...)
		}
		host := start()
		host.Send("tag", chunk)
		equal(t, f.expect(host, 300), rig.Audit{})
	})
}

func TestBriefACLMistake(t *testing.T) {
	inBothModes(t, nil, func(t *testing.T, f *fixture, start func() *rig.Host) {
		allow, host := f.Deny(t, f.topic), start()
		host.Send("tag", rig.Numbered(0, 2000))
		host.Await("Records are kept", 1)
		contains(t, host.Log(), "access is denied. Grant Write on the topic")
		time.Sleep(3 * time.Second)
		equal(t, f.Count(t, f.topic), 0)
		allow()
		equal(t, f.expect(host, 2000), rig.Audit{})
	})
}

func TestLostAcks(t *testing.T) {
	inBothModes(t, nil, func(t *testing.T, f *fixture, start func() *rig.Host) {
		host := start()
		for n := 0; n < 20_000; n += 2000 {
			f.Each((*rig.Proxy).LoseAcks)
			host.Send("tag", rig.Numbered(n, n+2000))
			awaitMetricSum(t, host, "delivered_records_total", n+2000)
		}
		wantAtLeast(t, "retries", metric(host.Metrics(), "retries_total"), 3)
		equal(t, f.expect(host, 20_000), rig.Audit{})
	})
}

func TestBrokerNamesTheBadRecords(t *testing.T) {
	needApache(t)
	for reason, topicSettings := range map[string]keys{
		"invalid_record":    {"cleanup.policy": "compact"},
		"invalid_timestamp": {"message.timestamp.after.max.ms": "60000"},
	} {
		t.Run(reason, func(t *testing.T) {
			f := newFixture(t, 1, topicSettings)
			f.CreateTopic(t, f.topic+"-dead", 1, nil)
			bad := rig.Chunk(`{"log":"no key"}`)
			if reason == "invalid_timestamp" {
				copy(bad[4:], "\xf0\x00\x00\x00") // This sets a time in 2097.
			}
			host := rig.StartTestHost(t, f.output(keys{
				"key_field": "k", "kafka_timestamp": "event", "compression": "lz4",
				"dead_letter_topic": f.topic + "-dead",
			})).Ready()
			host.Send("tag", append(append(rig.Numbered(0, 20), bad...), rig.Numbered(20, 50)...))
			letter := f.Read(t, f.topic+"-dead", 1)[0]
			equal(t, rig.Header(letter, "dead_letter.reason"), reason)
			contains(t, string(letter.Value), "no key")
			equal(t, f.expect(host, 50), rig.Audit{})
			equal(t, f.Read(t, f.topic, 1)[0].Timestamp.UnixMilli(), rig.EventTime.UnixMilli())
		})
	}
}

// metric sums the series of one of our metrics whose labels contain each of filters.
func metric(page, name string, filters ...string) (sum int) {
	series := regexp.MustCompile(`(?m)^fluentbit_kafka_go_` + name + `(\{.*\}) (\S+)`)
	for _, match := range series.FindAllStringSubmatch(page, -1) {
		value, _ := strconv.ParseFloat(match[2], 64)
		for _, filter := range filters {
			if !strings.Contains(match[1], filter) {
				value = 0
			}
		}
		sum += int(value)
	}
	return sum
}

func TestMetricsReconcileWithAConsumer(t *testing.T) {
	needFluentBit(t)
	f := newFixture(t, 3, nil)
	dead, missing := f.topic+"-dead", f.topic+"-missing"
	f.CreateTopic(t, dead, 1, nil)
	host := rig.StartFluentBit(t, rig.Setup{Outputs: []keys{f.output(keys{
		"alias": "main", "topic": "{t}", "fallback_topic": f.topic, "partition_id_field": "p",
		"dead_letter_topic": dead,
		"on_oversize":       "drop", "max_message_bytes": "5000", "buffer_dir": t.TempDir(), "shutdown_timeout": "0",
	})}}).Ready()
	odd := rig.Chunk(`{"p":99}`, `{"t":"`+missing+`"}`, `{"log":"`+strings.Repeat("x", 6000)+`"}`)
	for i := range 5 {
		f.Each((*rig.Proxy).LoseAcks)
		host.Send("tag", append(rig.Numbered(1000*i, 1000*i+1000), odd...))
		f.AwaitCount(t, f.topic, 1000*i+1000)
		f.Each((*rig.Proxy).Cut)
	}
	page := rig.WaitFor(t, "5005 delivered records, 5 pending and 1 stalled topic", func() (string, bool) {
		page := host.Metrics()
		return page, metric(page, "delivered_records_total") == 5005 && metric(page, "pending_records") == 5 &&
			metric(page, "stalled_topics") == 1
	})
	for _, topic := range []string{f.topic, dead, missing} {
		of := func(name string) int { return metric(page, name, `name="main"`, `topic="`+topic+`"`) }
		ended := of("delivered_records_total") + of("dead_lettered_records_total") + of("dropped_records_total")
		equal(t, of("accepted_records_total"), ended+of("pending_records"))
		wantAtLeast(t, "records accepted for "+topic, of("accepted_records_total"), 5)
		if topic != missing {
			equal(t, of("delivered_records_total"), f.Count(t, topic))
		}
	}
	equal(t, metric(page, "dead_lettered_records_total", `reason="no_such_partition"`), f.Count(t, dead))
	equal(t, metric(page, "dropped_records_total", `reason="oversize"`), 5)
	equal(t, metric(page, "fallbacks_total", `reason="topic_unresolved"`), 5010)
	equal(t, metric(page, "delivery_latency_seconds_count"), 5005)
	equal(t, metric(page, "delivery_latency_seconds_bucket", `le="+Inf"`), 5005)
	for _, name := range []string{
		"errors_total", "retries_total", "delivered_bytes_total", "buffer_bytes", "buffer_limit_bytes",
	} {
		wantAtLeast(t, name, metric(page, name), 1)
	}
}

func TestTwentyReloadsLeakNothing(t *testing.T) {
	needFluentBit(t)
	f := newFixture(t, 3, nil)
	other := f.topic + "-other"
	f.CreateTopic(t, other, 3, nil)
	host := rig.StartFluentBit(t, rig.Setup{Service: keys{"grace": "1"}, Outputs: []keys{
		f.output(keys{"log_level": "debug", "compression": "zstd"}),
		f.output(keys{"log_level": "debug", "topic": other, "buffer_dir": t.TempDir()}),
	}}).Ready()
	var descriptors []int
	for i := range 20 {
		host.Send("tag", rig.Numbered(1000*i, 1000*i+1000))
		f.AwaitCount(t, f.topic, 1000*i+1000)
		f.AwaitCount(t, other, 1000*i+1000)
		// Like a reload, SIGCONT makes Fluent Bit replace the signal handlers. Its own handler calls localtime, and
		// deadlocks if another signal comes meanwhile.
		host.Signal(syscall.SIGCONT)
		host.Await("Fluent Bit Dump", i+1)
		host.Reload()
		host.Await("start-up check passed", 2*i+4)
		descriptors = append(descriptors, host.Descriptors())
	}
	equal(t, f.expect(host, 20_000), rig.Audit{})
	equal(t, f.Audit(t, other, 20_000), rig.Audit{})

	started := strings.Count(host.Log(), "worker #0 started")
	wantAtLeast(t, "workers started", started, 21)
	equal(t, strings.Count(host.Log(), "worker #0 stopped"), started)

	released := regexp.MustCompile(`released: goroutines=(\d+) heap_bytes=(\d+)`).FindAllStringSubmatch(host.Log(), -1)
	growth := func(field int) int {
		first, _ := strconv.Atoi(released[1][field])
		last, _ := strconv.Atoi(released[19][field])
		return last - first
	}
	t.Logf("from the 2nd reload to the 20th: %d goroutines, %d bytes of heap; descriptors %v", growth(1), growth(2),
		descriptors)
	wantAtMost(t, "growth in goroutines", growth(1), 1)
	wantAtMost(t, "growth in heap bytes", growth(2), 199_999)
	wantAtMost(t, "growth in descriptors", descriptors[19]-descriptors[1], 2)
}

func TestBufferCommands(t *testing.T) {
	f, dir := newFixture(t, 3, nil), t.TempDir()
	host := rig.StartTestHost(t, f.output(keys{
		"brokers": rig.FreeAddress(t), "buffer_dir": dir, "shutdown_timeout": "0",
	})).Ready()
	host.Send("tag", rig.Numbered(0, 5000))
	host.Await("FLB_OK", 1)
	drain := []string{"buffer", "drain", dir, "-p", "brokers=" + f.Brokers()}
	out, code := cli(t, "", drain...)
	contains(t, out, "in use by another")
	equal(t, code, 1)
	host.Kill()

	letter := fmt.Sprintf(`{"topic":%q,"reason":"max_attempts","value":%q}`, f.topic, rig.NumberedLine(5000))
	rig.WriteFile(t, dir, "dead-letters.jsonl", letter+"\n")
	out, _ = cli(t, "", "buffer", "ls", dir)
	contains(t, out, f.topic+"  5000", "Dead letters in dead-letters.jsonl: 1")
	out, code = cli(t, "", "buffer", "drain", dir, "-p", "brokers="+rig.FreeAddress(t), "--patience", "1200ms")
	equal(t, code, 1)
	contains(t, out, "0 of 5000 records sent", "the connection was refused", "5000 records are still in")

	out, code = cli(t, "", append(drain, "--dead-letters")...)
	equal(t, code, 0)
	contains(t, out, "delivered 5001, dead-lettered 0, dropped 0, left 0")
	equal(t, f.Audit(t, f.topic, 5001), rig.Audit{})
	out, _ = cli(t, "", "buffer", "ls", dir)
	equal(t, out, "No backlog.\n")
}
