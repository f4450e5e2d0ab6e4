// Command demo ships a few logs through the built plugin to an embedded broker, and prints what a consumer reads.
package main

import (
	"fmt"

	"kafka_go/test/rig"
)

var samples = []string{
	`{"log":"GET /cart 200 12ms","stream":"stdout",` +
		`"kubernetes":{"namespace_name":"shop","pod_name":"web-7d4b9"}}`,
	`{"level":"ERROR","log":"payment declined: \"card expired\"","order":{"id":1042,"total":59.9},` +
		`"kubernetes":{"namespace_name":"shop","pod_name":"pay-5c6f8"}}`,
	`{"log":"Started Daily apt upgrade.","PRIORITY":"6","_SYSTEMD_UNIT":"init.scope"}`,
}

func main() {
	var t rig.Script
	defer t.Close()
	cluster := rig.StartFake(&t, 1)
	cluster.CreateTopic(&t, "logs", 3, nil)
	output := rig.Keys{
		"brokers": cluster.Brokers(), "topic": "logs", "key_field": "kubernetes.pod_name", "workers": "1",
	}

	var host *rig.Host
	if path := rig.FluentBit(); path != "" {
		fmt.Printf("Running the plugin under Fluent Bit (%s):\n\n", path)
		host = rig.StartFluentBit(&t, rig.Setup{Outputs: []rig.Keys{output}})
	} else {
		fmt.Print("No fluent-bit on PATH or in FLUENT_BIT, so running the plugin under the test host:\n\n")
		host = rig.StartTestHost(&t, output)
	}
	fmt.Println(output.With(rig.Keys{"name": "kafka_go"}).Section("OUTPUT"))
	host.Ready().Send("demo", rig.Chunk(samples...))

	fmt.Println("A consumer of the embedded broker reads:")
	for _, record := range cluster.Read(&t, "logs", len(samples)) {
		fmt.Printf("\npartition %d, key %q\n%s\n", record.Partition, record.Key, record.Value)
	}
	if code := host.Stop(); code != 0 {
		t.Fatalf("the host exited with %d:\n%s", code, host.Log())
	}
}
