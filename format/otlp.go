package format

import "kafka_go/format/otlp"

// OTLPProto and OTLPJSON are OpenTelemetry's export requests. Both are written as protobuf first.
var (
	OTLPProto = otlpKind("otlp_proto", otlp.Proto)
	OTLPJSON  = otlpKind("otlp_json", otlp.JSON)
)

func otlpKind(name string, encoding otlp.Encoding) *Kind {
	return &Kind{
		Name:            name,
		Settings:        []SettingGroup{filterSettings, {"otlp_partition_by"}},
		OTLP:            encoding,
		newChunkEncoder: func(w *worker) chunkEncoder { return newLogsEncoder(w) },
	}
}

// PartitionBy is what the key of an export request is made from.
type PartitionBy uint8

// These are the values of otlp_partition_by.
const (
	ByNothing PartitionBy = iota
	ByResource
	ByTraceID
	// LogsByResource is the built-in output's otlp_logs_partition_by_resource, which leaves the other signals alone.
	LogsByResource
)
