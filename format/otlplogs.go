package format

import (
	"kafka_go/format/otlp"
)

// logsEncoder makes export requests of a chunk of logs.
type logsEncoder struct {
	*worker
	values *otlp.Writer
}

func newLogsEncoder(w *worker) *logsEncoder {
	return &logsEncoder{worker: w, values: otlp.NewWriter(&w.record.json)}
}

func (e *logsEncoder) encodeChunk() error {
	const attributes = 6
	e.router.setResource(otlp.Logs, nil)
	for e.record.next() {
		e.router.route()
		request, resource := otlp.Begin(e.scratch[:0], otlp.RequestResources)
		request, scope := otlp.Begin(request, otlp.ResourceScopes)
		request, record := otlp.Begin(request, otlp.ScopeItems)
		for _, f := range e.record.fields() {
			request = e.values.KeyValue(request, attributes, f.Name, f.Value)
		}
		e.scratch = otlp.End(otlp.End(otlp.End(request, record), scope), resource)
		if err := e.addRequest(e.router.requestRoute(otlp.Logs), e.scratch); err != nil {
			return err
		}
	}
	return nil
}
