package pipeline_test

import (
	"strings"
	"testing"

	"kafka_go/internal/pipeline"
	"kafka_go/test/rig"
)

func TestARecordThatIsNotSentWholeIsLoggedWithItsTag(t *testing.T) {
	large := `{"log":"` + strings.Repeat("x", 3000) + `"}`
	deep := strings.Repeat(`{"a":`, 130) + "1" + strings.Repeat("}", 130)
	const oversize = `tag "odd" has a record that exceeds max_message_bytes, and on_oversize is `
	for name, c := range map[string]struct{ action, record, want string }{
		"split":       {"split", large, oversize + "split"},
		"truncated":   {"truncate", large, oversize + "truncate"},
		"dropped":     {"drop", large, oversize + "drop"},
		"dead letter": {"split", deep, `tag "odd" has a record that cannot be written in this format`},
	} {
		t.Run(name, func(t *testing.T) {
			o := start(t, clusterWith(t, 1, 1, "logs"), keys{"max_message_bytes": "2000", "on_oversize": c.action})
			o.Begin("odd", rig.Chunk(c.record)).Verdict()
			equal(t, o.Begin("usual", rig.Chunk(`{"log":"x"}`)).Verdict(), pipeline.Safe)
			need(t, o.logged(c.want), c.want, "no such line")
			need(t, !o.logged(`"usual"`), "no line about the other tag", "one")
		})
	}
}

// The formatter and the writer each measure a message, so they must agree to the byte.
func TestATagIsLoggedForJustTheRecordsThatAreDropped(t *testing.T) {
	o := start(t, clusterWith(t, 1, 1, "logs"), keys{
		"format": "raw", "max_message_bytes": "1000", "on_oversize": "drop",
		"key": "key", "headers": "a=b", "partition_fields": "log",
	})
	for size := 850; !o.logged("discarded") && size < 1000; size++ {
		need(t, !o.logged("exceeds max_message_bytes"), "no line while records fit", size)
		equal(t, o.flush(rig.Chunk(`{"log":"`+strings.Repeat("x", size)+`"}`)), pipeline.Safe)
	}
	need(t, o.logged("exceeds max_message_bytes"), "a line for the first that is dropped", "none")
}
