package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/test/rig"
)

// sendSmallChunks sends each number from first up to end under a tag of its own, and returns the bytes sent.
func sendSmallChunks(host *rig.Host, first, end int) (size int) {
	for n := first; n < end; n++ {
		chunk := rig.Numbered(n, n+1)
		host.Send(fmt.Sprint("tag", n), chunk)
		size += len(chunk)
	}
	return size
}

// hostCounter returns one of the host's own counters for its sole output.
func hostCounter(page, name string) int {
	match := regexp.MustCompile(`(?m)^fluentbit_output_` + name + `\{.*\} (\d+)`).FindStringSubmatch(page)
	if match == nil {
		return 0
	}
	value, _ := strconv.Atoi(match[1]) // The pattern allows only digits.
	return value
}

func TestSmallChunksShareASyncAndARequest(t *testing.T) {
	underEachHostWithSetup(t, func(t *testing.T, start setupStarter) {
		t.Parallel()
		f := &fixture{Cluster: rig.StartFake(t, 1), t: t, topic: "logs"}
		f.CreateTopic(t, f.topic, 1, nil)
		var requests atomic.Int64
		f.Fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
			requests.Add(1)
			return nil, nil, false
		})
		syncs := rig.WatchSyncs(t)
		output := f.output(keys{"buffer_dir": t.TempDir()})
		host := start(t, rig.Setup{Service: keys{"flush": "1"}, Outputs: []keys{output}}).Ready()
		if strings.Contains(host.Log(), "cannot group small chunks") && host.IsReal() {
			t.Skip("this Fluent Bit is too old for groups")
		}
		sendSmallChunks(host, 0, 1) // The first chunk also creates a file.
		f.AwaitCount(t, f.topic, 1)
		syncs.Count.Store(0)
		requests.Store(0)

		sendSmallChunks(host, 1, 201)
		f.AwaitCount(t, f.topic, 201)
		t.Logf("200 chunks took %d syncs and %d produce requests", syncs.Count.Load(), requests.Load())
		// One of each is usual. A busy machine may split the group.
		wantAtLeast(t, "syncs", syncs.Count.Load(), 1)
		wantAtMost(t, "syncs", syncs.Count.Load(), 10)
		wantAtLeast(t, "produce requests", requests.Load(), 1)
		wantAtMost(t, "produce requests", requests.Load(), 10)
		equal(t, f.expect(host, 201), rig.Audit{})
	})
}

// With workers 0 the two outputs share their groups.
func TestGroupsKeepOrderAroundALargeChunk(t *testing.T) {
	underEachHostWithSetup(t, func(t *testing.T, start setupStarter) {
		for _, workers := range []string{"0", "1"} {
			t.Run("workers "+workers, func(t *testing.T) {
				f := newFixture(t, 1, nil)
				diskTopic := f.topic + "-disk"
				f.CreateTopic(t, diskTopic, 1, nil)
				inMemory := f.output(keys{"workers": workers})
				onDisk := inMemory.With(keys{"topic": diskTopic, "buffer_dir": t.TempDir()})
				host := start(t, rig.Setup{Service: keys{"flush": "1"}, Outputs: []keys{inMemory, onDisk}}).Ready()
				sendSmallChunks(host, 0, 50)
				host.Send("app", rig.Numbered(50, 51))
				host.Send("app", rig.Numbered(51, 40_000)) // Fluent Bit adds nothing to a chunk that is past 2 MB.
				host.Send("app", rig.Numbered(40_000, 40_001))
				sendSmallChunks(host, 40_001, 40_050)
				f.AwaitCount(t, diskTopic, 40_050)
				equal(t, f.expect(host, 40_050), rig.Audit{})
				equal(t, f.Audit(t, diskTopic, 40_050), rig.Audit{})
			})
		}
	})
}

func TestNoFlushOfAGroupIsSafeWhenItsSyncFails(t *testing.T) {
	underEachHostWithSetup(t, func(t *testing.T, start setupStarter) {
		const chunks = 30
		f := newFixture(t, 1, nil)
		syncs := rig.WatchSyncs(t)
		output := f.output(keys{"buffer_dir": t.TempDir()})
		host := start(t, rig.Setup{Service: keys{"flush": "0.5"}, Outputs: []keys{output}}).Ready()
		awaitSafeBytes := func(want int) {
			rig.WaitFor(t, fmt.Sprint(want, " bytes to be reported safe"), func() (int, bool) {
				got := hostCounter(host.Metrics(), "proc_bytes_total")
				return got, got == want
			})
		}
		before := sendSmallChunks(host, 0, 1) // The file now exists, so the sync that fails is the group's own.
		awaitSafeBytes(before)

		syncs.Fail.Store(true)
		size := sendSmallChunks(host, 1, 1+chunks)
		page := rig.WaitFor(t, "a result for each flush", func() (string, bool) {
			page := host.Metrics()
			return page, hostCounter(page, "retries_total") >= chunks || hostCounter(page, "proc_bytes_total") > before
		})
		wantAtMost(t, "bytes reported safe without a sync", hostCounter(page, "proc_bytes_total")-before, 0)

		syncs.Fail.Store(false)
		awaitSafeBytes(before + size)
		equal(t, f.expect(host, 1+chunks).InAnyOrder(), rig.Audit{})
	})
}

// Only the test host can be made to stop within a moment of a flush.
func TestGroupThatIsOpenWhenGraceEndsIsDelivered(t *testing.T) {
	t.Parallel()
	for _, workers := range []string{"0", "3"} {
		t.Run("workers "+workers, func(t *testing.T) {
			f := newFixture(t, 1, nil)
			output := f.output(keys{"workers": workers})
			setup := rig.Setup{Service: keys{"flush": "3600", "grace": "0"}, Outputs: []keys{output, output}}
			host := rig.StartTestHostAs(t, rig.LatestVersion, setup).Ready()
			sendSmallChunks(host, 0, 10)
			stop(t, host)
			equal(t, f.Audit(t, f.topic, 10).InAnyOrder(), rig.Audit{Duplicated: 10}) // Each output sends each record.
		})
	}
}
