package main

import (
	"fmt"
	"os"

	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

// peerWithAvro is a Fluent Bit with the Avro encoder, which the official build lacks.
var peerWithAvro = os.Getenv("FLUENT_BIT_WITH_AVRO")

// schemaRows hold Avro and Protobuf to the cost of nested. The built-in output sends JSON, except where a row names it.
func (s *saturationSuite) schemaRows() (rows []*row) {
	add := func(name string, input *feed, peerKeys, ourKeys rig.Keys, cheaper float64) {
		r := s.row(input.name+", "+name, input, network{}, peerKeys, ourKeys, cheaper, 0)
		r.nested = s.trial(input, network{}, ours(nil))
		rows = append(rows, r)
	}
	if peerWithAvro == "" {
		fmt.Println("The rows against the built-in's Avro are left out: " +
			"name a Fluent Bit built with -DFLB_AVRO_ENCODER=On in FLUENT_BIT_WITH_AVRO.")
	}
	for _, c := range []struct {
		input          *feed
		avro, protobuf string
	}{
		{kubernetesInput, workload.KubernetesAvro, workload.KubernetesProtobuf},
		{nestedInput, workload.NestedAvro, workload.NestedProtobuf},
	} {
		add("avro, log schema", c.input, nil, rig.Keys{"format": "avro"}, 0)
		add("protobuf, log schema", c.input, nil, rig.Keys{"format": "protobuf"}, 0)
		add("protobuf, typed schema", c.input, nil, workload.WithSchema("protobuf", c.protobuf), 0)
		avro := workload.WithSchema("avro", c.avro)
		if peerWithAvro == "" {
			add("avro, typed schema", c.input, nil, avro, 0)
			continue
		}
		peerKeys := rig.Keys{"format": "avro", "schema_str": c.avro, "schema_id": "1"}
		add("avro, typed schema, against the built-in's Avro", c.input, peerKeys, avro, 4)
	}
	return rows
}
