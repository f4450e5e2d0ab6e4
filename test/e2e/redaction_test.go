package e2e

import (
	"testing"

	"kafka_go/test/rig"
)

func TestRedactionUnderFluentBit(t *testing.T) {
	needFluentBit(t)
	f := newFixture(t, 1, nil)
	host := rig.StartFluentBit(t, rig.Setup{Outputs: []keys{f.output(keys{
		"format": "raw", "redact_keys": "password,*token", "redact_patterns": "email",
		"redact_regex": `ssn (\d{3}-\d{2}-\d{4})`,
	})}}).Ready()
	host.Send("tag", rig.Chunk(`{"log":"password=x&to=a@example.com ssn 078-05-1120"}`))
	equal(t, string(f.Read(t, f.topic, 1)[0].Value), "password=[REDACTED]&to=[REDACTED] ssn [REDACTED]")
	rig.WaitFor(t, "redactions_total to be 3", func() (int, bool) {
		count := metric(host.Metrics(), "redactions_total")
		return count, count == 3
	})
	contains(t, host.Metrics(), `rule="key"`, `rule="email"`, `rule="regex"`)
	stop(t, host)
}
