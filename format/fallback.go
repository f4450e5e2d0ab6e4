package format

import "kafka_go/internal/stats"

// Fallback is one way in which a record did not give a setting what it asked for.
type Fallback uint8

// These are the fallbacks. None loses the record.
const (
	TopicUnresolved Fallback = iota
	TopicIllegal
	TopicNotAllowed
	TopicLimit
	KeyUnresolved
	HeaderUnresolved
	HeaderReserved
	PartitionUnresolved
	ValueUnresolved
	IDMalformed
	fallbackKinds
)

// Reason is the fallback's name in metrics and logs.
func (f Fallback) Reason() stats.Reason {
	return [...]stats.Reason{
		"topic_unresolved", "topic_illegal", "topic_not_allowed", "topic_limit", "key_unresolved",
		"header_unresolved", "header_reserved", "partition_unresolved", "value_unresolved", "id_malformed",
	}[f]
}
