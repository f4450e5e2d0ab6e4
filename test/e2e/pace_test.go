package e2e

import (
	"fmt"
	"strings"
	"testing"

	"kafka_go/test/rig"
)

func TestPacedMemoryQueueOutlastsAReloadAndIsSentAtAStop(t *testing.T) {
	underEachHostWithSetup(t, func(t *testing.T, start setupStarter) {
		f := newFixture(t, 1, nil)
		// Each of these records takes minutes to pay for.
		large := func(n int) []byte {
			return rig.Chunk(fmt.Sprintf(`{"n":%d,"log":%q}`, n, strings.Repeat("x", 300_000)))
		}
		output := f.output(keys{"max_bytes_per_second": "1000", "wait_for_delivery": "off", "shutdown_timeout": "0"})
		host := start(t, rig.Setup{Service: keys{"grace": "1"}, Outputs: []keys{output}}).Ready()
		host.Send("app", large(0))
		awaitMetricSum(t, host, "delivered_records_total", 1)
		for n := 1; n < 4; n++ {
			host.Send("app", large(n))
		}
		awaitMetricSum(t, host, "pending_records", 3)
		awaitMetricSum(t, host, "paced", 1)

		host.Reload(output.With(keys{"shutdown_timeout": "20s"}))
		host.Await("took over 3 records", 1)
		awaitMetricSum(t, host, "pending_records", 2)
		equal(t, host.Stop(), 0)
		equal(t, f.Audit(t, f.topic, 4), rig.Audit{})
	})
}
