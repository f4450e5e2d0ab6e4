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
	record  *record
	time    timeField
	scratch []byte
}

func (e *msgpackEncoder) encode(dst []byte, _ string) ([]byte, message.Flags, error) {
	fields := e.record.fields()
	if e.time.key == "" || chunk.Find(fields, e.time.key) >= 0 {
		dst = msgp.AppendMapHeader(dst, uint32(len(fields)))
	} else {
		dst = msgp.AppendString(msgp.AppendMapHeader(dst, uint32(len(fields)+1)), e.time.key)
		switch t := e.record.Time; e.time.format {
		case Double:
			dst = msgp.AppendFloat64(dst, t.Float())
		case EpochMillis:
			dst = msgp.AppendInt64(dst, t.Millis())
		default:
			e.scratch = e.time.times.append(e.scratch[:0], t, e.time.format)
			dst = msgp.AppendStringFromBytes(dst, e.scratch)
		}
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
