package format

import (
	"kafka_go/format/jsonenc"
	"kafka_go/internal/message"
)

// Raw is the record's line, or the record as JSON if it has no line.
var Raw = &Kind{
	Name:       "raw",
	Settings:   []SettingGroup{filterSettings},
	newEncoder: func(w *worker) recordEncoder { return withStyle(w, &rawEncoder{members: newMemberWriter(w)}) },
}

type rawEncoder struct{ members memberWriter }

func (e *rawEncoder) encode(dst []byte, _ string) ([]byte, message.Flags, error) {
	e.members.special.find()
	if line, ok := e.members.special.line(); ok {
		return append(dst, line...), 0, nil
	}
	return jsonenc.CloseWith(e.members.append(append(dst, '{'), naming{}, nil), '}'), message.JSON, nil
}
