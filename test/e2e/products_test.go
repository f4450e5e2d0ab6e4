package e2e

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"kafka_go/internal/events"
	"kafka_go/test/rig"
)

// These are the worked examples in the manuals of the products that docs/other-forwarders.md covers.
func TestExamplesOfOtherForwarders(t *testing.T) {
	const (
		payment = `{"service":"payment","user":{"id":123,"name":"Alex","address":{"city":"BLR"}},"tags":["a","b"]}`
		flat    = `"service":"payment","user.id":123,"user.name":"Alex","user.address.city":"BLR","tags":["a","b"]}`
		meta    = `{"source":"app","sourcetype":"_json","host":"HOST_28","severityString":"info",` +
			`"timestamp":1781026402592,`
		openShift = `{"kubernetes":{"namespace_name":"my-app","pod_name":"web-1","container_name":"nginx"},` +
			`"message":"Error connecting to database","level":"error","@timestamp":"2024-01-15T10:30:00Z"`
		cpu     = `{"usage":45.2,"cores":8}`
		cpuPath = "Cisco-IOS-XR-wdsysmon-fd-oper:system-monitoring/cpu-utilization"
	)
	apica, line := keys{"meta_host": "HOST_28"}, rig.Chunk(`{"log":"ERROR disk full"}`)
	withHeaders := rig.Chunk(openShift + `,"kafka_headers":{"source":"openshift","cluster":"prod-us-west"}}`)
	telemetry := `{"device":"router-01","deviceId":42,"model":"cpu","path":"` + cpuPath + `",` + cpu[1:]
	prelude, _ := events.AppendJSON(nil, time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC), []byte(telemetry))
	examples := []struct {
		keys                       keys
		chunk                      []byte
		suffix, key, headers, want string
	}{
		{keys: apica, chunk: rig.Chunk(payment), want: meta + payment[1:]},
		{keys: apica.With(keys{"format": "flattened"}), chunk: rig.Chunk(payment), want: meta + flat},
		{
			keys: keys{"format": "flattened", "include_meta": "off"}, chunk: rig.Chunk(payment),
			want: `{"timestamp":1781026402592,` + flat,
		},
		{keys: keys{"format": "raw", "filter_forward": "false"}, chunk: rig.Chunk(payment), want: payment},
		// The level at the start of the line sets severityString.
		{keys: apica, chunk: line, want: strings.Replace(meta, "info", "error", 1) + `"message":"ERROR disk full"}`},
		{
			keys: keys{"format": "raw", "key": "logs-{forwarder_id}", "forwarder_id": "7"}, chunk: line, key: "logs-7",
			want: "ERROR disk full",
		},
		{
			keys:  keys{"format": "json", "key_field": "kubernetes.namespace_name", "headers_key": "kafka_headers"},
			chunk: withHeaders, key: "my-app", headers: "source=openshift cluster=prod-us-west ", want: openShift + "}",
		},
		{
			keys: keys{"format": "json", "topic": "{{ kubernetes.namespace_name }}"}, chunk: rig.Chunk(openShift + "}"),
			suffix: "my-app", want: openShift + "}",
		},
		{
			keys:  keys{"format": "json", "topic": `{.kubernetes.labels.app||.log_type||"none"}`},
			chunk: rig.Chunk(openShift + "}"), suffix: "none", want: openShift + "}",
		},
		{
			keys: keys{
				"format": "envelope", "key": "{model}-{deviceId}", "include_fields": "usage,cores",
				"envelope_fields": "device={device},device-id={deviceId},model-name={model},path={path},key={model}",
			},
			chunk: prelude, key: "cpu-42",
			want: fmt.Sprintf(`{"device":"router-01","device-id":42,"model-name":"cpu","path":"%s","key":"cpu",`+
				`"timestamp":"2024-01-01T12:00:00Z","data-hash":"sha256:%x","data":%s}`,
				cpuPath, sha256.Sum256([]byte(cpu)), cpu),
		},
	}
	underEachHost(t, func(t *testing.T, start starter) {
		f := newFixture(t, 1, nil)
		for i, example := range examples {
			topic := fmt.Sprint(f.topic, i)
			f.CreateTopic(t, topic+example.suffix, 1, nil)
			output := f.output(example.keys).With(keys{
				"brokers": "", "topic": "", "url": "tcp://" + f.Proxies[0].Address + "/" + topic,
			})
			if template := example.keys["topic"]; template != "" {
				output = output.With(keys{"topic": topic + template, "fallback_topic": f.topic})
			}
			host := start(t, output).Ready()
			host.Send("app", example.chunk)
			record, headers := f.Read(t, topic+example.suffix, 1)[0], ""
			for _, header := range record.Headers {
				headers += header.Key + "=" + string(header.Value) + " "
			}
			equal(t, string(record.Key), example.key)
			equal(t, headers, example.headers)
			equal(t, string(record.Value), example.want)
			host.Kill()
		}
	})
}
