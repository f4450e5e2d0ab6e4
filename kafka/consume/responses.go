package consume

import (
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
)

// kafka-go decodes two responses into these types, in place of its own.
func init() {
	protocol.Register(&fetch.Request{}, &fetchResponse{})
	protocol.Register(&heartbeat.Request{}, &heartbeatResponse{})
}

// fetchResponse leaves the records as bytes. kafka-go's own decompresses a whole response at once, passes over a
// bad checksum in silence, and forgets where a compacted batch ends.
type fetchResponse struct {
	ThrottleTimeMs int32          `kafka:"min=v1,max=v11"`
	ErrorCode      int16          `kafka:"min=v7,max=v11"`
	SessionID      int32          `kafka:"min=v7,max=v11"`
	Topics         []fetchedTopic `kafka:"min=v0,max=v11"`
}

func (*fetchResponse) ApiKey() protocol.ApiKey { return protocol.Fetch }

type fetchedTopic struct {
	Name       string             `kafka:"min=v0,max=v11"`
	Partitions []fetchedPartition `kafka:"min=v0,max=v11"`
}

type fetchedPartition struct {
	Number               int32                       `kafka:"min=v0,max=v11"`
	ErrorCode            int16                       `kafka:"min=v0,max=v11"`
	HighWatermark        int64                       `kafka:"min=v0,max=v11"`
	LastStableOffset     int64                       `kafka:"min=v4,max=v11"`
	LogStartOffset       int64                       `kafka:"min=v5,max=v11"`
	Aborted              []fetch.ResponseTransaction `kafka:"min=v4,max=v11"`
	PreferredReadReplica int32                       `kafka:"min=v11,max=v11"`
	Batches              []byte                      `kafka:"min=v0,max=v11,nullable"`
}

// heartbeatResponse has its fields in the protocol's order. kafka-go's own has them the other way round, and so
// never shows an error.
type heartbeatResponse struct {
	_              struct{} `kafka:"min=v4,max=v4,tag"`
	ThrottleTimeMs int32    `kafka:"min=v1,max=v4"`
	ErrorCode      int16    `kafka:"min=v0,max=v4"`
}

func (*heartbeatResponse) ApiKey() protocol.ApiKey { return protocol.Heartbeat }
