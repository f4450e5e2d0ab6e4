package soak

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"kafka_go/test/rig"
)

var stallOrError = regexp.MustCompile(`kafka_go_(stalled|stalled_topics|errors_total|retries_total)\{.*\} [1-9]`)

// The rate is far below what a machine can do, and is measured at the proxy in front of the broker.
func TestPacedBacklog(t *testing.T) {
	needSoak(t)
	const blocks, records, size, rate = 100, 2000, 1000, 4_000_000
	const span, tolerance = 10 * time.Second, 0.05
	dir := fill(t, blocks, records, size)
	cluster := rig.StartFake(t, 1, kfake.SeedTopics(12, "logs"), kfake.BlackholeProduce())
	wire := &cluster.Proxies[0].Sent
	host := rig.StartFluentBit(t, rig.Setup{Outputs: []keys{{
		"brokers": cluster.Brokers(), "topic": "logs", "buffer_dir": dir, "max_bytes_per_second": fmt.Sprint(rate),
		"write_timeout": "5s",
	}}})
	rig.Eventually(t, "the first batch", func() bool { return wire.Load() > 100*size })
	began := time.Now()
	spanBegan, spanSent, slowest, fastest := began, wire.Load(), math.Inf(1), 0.0
	rig.WaitWithin(t, rig.LongPatience, "the backlog to be sent", func() (int64, bool) {
		if found := stallOrError.FindString(host.Metrics()); found != "" {
			t.Fatalf("got %s, want no stall, error or retry", found)
		}
		sent, took := wire.Load(), time.Since(spanBegan)
		if took >= span {
			measured := float64(sent-spanSent) / took.Seconds()
			spanBegan, spanSent, slowest, fastest = time.Now(), sent, min(slowest, measured), max(fastest, measured)
		}
		return sent, sent >= blocks*records*size
	})
	whole := float64(wire.Load()) / time.Since(began).Seconds()
	t.Logf("%d bytes in %v: %.1f%% of the rate, and %.1f%% to %.1f%% in each %v; peak memory %d MiB", wire.Load(),
		time.Since(began).Round(time.Millisecond), 100*whole/rate, 100*slowest/rate, 100*fastest/rate, span,
		host.Memory("VmHWM")>>20)
	if min(whole, slowest) < rate*(1-tolerance) || max(whole, fastest) > rate*(1+tolerance) {
		t.Errorf("got %.0f bytes a second, and %.0f to %.0f, want %d within 5%%", whole, slowest, fastest, rate)
	}
	host.Stop()
	log := host.Log()
	if !strings.Contains(log, fmt.Sprint("delivered=", blocks*records, " ")) || strings.Contains(log, "warn] [output") {
		t.Errorf("want every record delivered, and no warning; got:\n%s", host.Tail())
	}
}
