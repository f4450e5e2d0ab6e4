package workload

// These schemas name every field of a generator's records. The Avro ones have no union and no double, which the
// built-in output cannot take.

// KubernetesAvro is for Kubernetes.
const KubernetesAvro = `{"type":"record","name":"ContainerLog","fields":[{"name":"time","type":"string"},` +
	`{"name":"stream","type":"string"},{"name":"_p","type":"string"},{"name":"log","type":"string"},` +
	`{"name":"kubernetes","type":{"type":"record","name":"Pod","fields":[{"name":"pod_name","type":"string"},` +
	`{"name":"namespace_name","type":"string"},{"name":"pod_id","type":"string"},` +
	`{"name":"labels","type":{"type":"map","values":"string"}},` +
	`{"name":"annotations","type":{"type":"map","values":"string"}},{"name":"host","type":"string"},` +
	`{"name":"container_name","type":"string"},{"name":"docker_id","type":"string"},` +
	`{"name":"container_image","type":"string"}]}}]}`

// KubernetesProtobuf is for Kubernetes.
const KubernetesProtobuf = `syntax = "proto3"; ` +
	`message ContainerLog { string time = 1; string stream = 2; string _p = 3; string log = 4; Pod kubernetes = 5; ` +
	`message Pod { string pod_name = 1; string namespace_name = 2; string pod_id = 3; ` +
	`map<string, string> labels = 4; map<string, string> annotations = 5; string host = 6; ` +
	`string container_name = 7; string docker_id = 8; string container_image = 9; } }`

// NestedAvro is for NestedJSON.
const NestedAvro = `{"type":"record","name":"Request","fields":[{"name":"level","type":"string"},` +
	`{"name":"msg","type":"string"},{"name":"trace_id","type":"string"},{"name":"duration_ms","type":"float"},` +
	`{"name":"http","type":{"type":"record","name":"HTTP","fields":[{"name":"method","type":"string"},` +
	`{"name":"path","type":"string"},{"name":"status","type":"int"},{"name":"bytes","type":"int"},` +
	`{"name":"headers","type":{"type":"map","values":"string"}}]}},` +
	`{"name":"user","type":{"type":"record","name":"User","fields":[{"name":"id","type":"int"},` +
	`{"name":"roles","type":{"type":"array","items":"string"}},{"name":"verified","type":"boolean"}]}},` +
	`{"name":"items","type":{"type":"array","items":{"type":"record","name":"Item","fields":[` +
	`{"name":"sku","type":"string"},{"name":"qty","type":"int"}]}}},{"name":"error","type":"null"}]}`

// NestedProtobuf is for NestedJSON.
const NestedProtobuf = `syntax = "proto3"; ` +
	`message Request { string level = 1; string msg = 2; string trace_id = 3; double duration_ms = 4; ` +
	`HTTP http = 5; User user = 6; repeated Item items = 7; optional string error = 8; ` +
	`message HTTP { string method = 1; string path = 2; int32 status = 3; int64 bytes = 4; ` +
	`map<string, string> headers = 5; } ` +
	`message User { int64 id = 1; repeated string roles = 2; bool verified = 3; } ` +
	`message Item { string sku = 1; int32 qty = 2; } }`

// WithSchema returns the settings for a format and its schema. No record of these generators is a dead letter.
func WithSchema(format, text string) map[string]string {
	return map[string]string{"format": format, "schema_str": text, "dead_letter_topic": "dead"}
}
