package pipeline

import (
	"kafka_go/format/otlp"
	"kafka_go/format/signals"
	"kafka_go/internal/stats"
)

// ignores reports whether a chunk holds metrics or traces that the output's format cannot carry, and if so counts them.
//
// Fluent Bit sends these to every output of the plugin that matches their tag. To one that is meant for logs they are
// no loss, so they are not counted as accepted or dropped, and never wait for room in the buffer.
func (p *Pipeline) ignores(chunk Chunk) bool {
	signal, kind := signals.Of(chunk.Data), p.settings.Format.Kind
	if signal == otlp.Logs || kind.OTLP != 0 {
		return false
	}
	p.ledger.Add(stats.Ignored, "", stats.Reason(signal.String()), signals.Count(chunk.Data))
	p.saidIgnored.Do(func() {
		p.log.Warnf("tag %.200q has %s, and format %s is only for logs, so this output discards all metrics and "+
			"traces. To send them, add an output with format otlp_proto", chunk.Tag, signal, kind.Name)
	})
	return true
}
