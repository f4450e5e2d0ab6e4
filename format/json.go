package format

import (
	"kafka_go/format/jsonenc"
	"kafka_go/internal/message"
)

// JSON is the record as it is, with its time, as the built-in output sends it.
var JSON = &Kind{
	Name:       "json",
	Settings:   []SettingGroup{filterSettings},
	timeKey:    "@timestamp",
	timeFormat: Double,
	newEncoder: func(w *worker) recordEncoder {
		return withStyle(w, &jsonEncoder{record: &w.record, members: newMemberWriter(w), time: newTimeField(w.config)})
	},
}

type jsonEncoder struct {
	record  *record
	members memberWriter
	time    timeField
}

func (e *jsonEncoder) encode(dst []byte, _ string) ([]byte, message.Flags, error) {
	e.members.special.find()
	dst = append(dst, '{')
	if e.time.key != "" && !e.members.special.present.has(timestampField) {
		dst = e.time.appendMember(dst, e.record.Time)
	}
	return jsonenc.CloseWith(e.members.append(dst, naming{}, nil), '}'), message.JSON, nil
}
