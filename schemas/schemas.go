// Package schemas embeds our own log schema. Consumers depend on its two files, so a field may be added with a
// default, but none may be changed or removed.
package schemas

import _ "embed"

// LogRecordName is the full name of the record in both files.
const LogRecordName = "fluentbit.kafka.v1.LogRecord"

// Avro is the text of log_record.avsc.
//
//go:embed log_record.avsc
var Avro string

// Protobuf is the text of log_record.proto.
//
//go:embed log_record.proto
var Protobuf string
