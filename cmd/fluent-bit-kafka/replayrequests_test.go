package main

import (
	"testing"

	"kafka_go/test/rig"
)

func TestRecoveryCountsTheRecordsOfARequest(t *testing.T) {
	for _, format := range []string{"otlp_proto", "otlp_json"} {
		for name, place := range map[string]keys{"topic": toDead, "file": {"buffer_dir": t.TempDir()}} {
			t.Run(format+" "+name, func(t *testing.T) {
				given := place.With(keys{"format": format, "topic": "otlp_{signal}"})
				f := newFixture(t, given, "otlp_logs", "dead")
				outage := f.failProduce("otlp_logs")
				f.with(keys{"max_attempts": "1"}).ship(rig.Numbered(0, 100))
				outage.Remove()
				refusal := f.refuse("otlp_logs", "numbered")
				f.run("replay", exitFailure, "sent 0, left 100,")
				refusal.Remove()
				f.run("replay --dry-run", 0, "would send 100,")
				f.run("replay", 0, "otlp_logs 100 sent", "sent 100, left 0,")
				wantEqual(t, len(f.read("--topic", "otlp_logs")), 100)
			})
		}
		t.Run(format+" backlog", func(t *testing.T) {
			f := newFixture(t, keys{
				"format": format, "topic": "typo", "buffer_dir": t.TempDir(), "shutdown_timeout": "10ms",
			}, "logs")
			output, stop := f.start()
			f.flush(output, rig.Numbered(0, 100), 100)
			stop()
			refusal := f.refuse("logs", "numbered")
			f.run("buffer drain --topic typo --to logs", exitFailure, "delivered 0, dead-lettered 100,")
			refusal.Remove()
			f.run("buffer drain --dead-letters", 0, "delivered 100, dead-lettered 0,")
			wantEqual(t, len(f.read("--topic", "logs")), 100)
		})
	}
}
