package format

import (
	"bytes"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/chunk"
	"kafka_go/internal/message"
)

// Msgpack is the record as msgpack, with its time.
var Msgpack = &Kind{
	Name:            "msgpack",
	Settings:        []SettingGroup{filterSettings},
	timeKey:         "@timestamp",
	timeFormat:      Double,
	readsEveryField: true,
	newEncoder: func(w *worker) recordEncoder {
		return &msgpackEncoder{record: &w.record, time: newTimeField(w.config)}
	},
}

type msgpackEncoder struct {
	record *record
	time   timeField
}

func (e *msgpackEncoder) encode(dst []byte, _ string) ([]byte, message.Flags, error) {
	fields := e.record.fields()
	if e.time.key == "" || chunk.Find(fields, e.time.key) >= 0 {
		dst = msgp.AppendMapHeader(dst, uint32(len(fields)))
	} else {
		dst = msgp.AppendString(msgp.AppendMapHeader(dst, uint32(len(fields)+1)), e.time.key)
		dst = e.time.appendMsgpack(dst, e.record.Time)
	}
	for i := range fields {
		dst = append(e.appendKey(dst, &fields[i]), fields[i].Value...)
	}
	return dst, message.Msgpack, nil
}

// appendKey keeps a key's own bytes and type, unless replace_dots has renamed it.
func (e *msgpackEncoder) appendKey(dst []byte, f *chunk.Field) []byte {
	if e.record.dots != nil && !bytes.Equal(f.Name, e.record.json.KeyName(f.Key)) {
		return msgp.AppendStringFromBytes(dst, f.Name)
	}
	return append(dst, f.Key...)
}
