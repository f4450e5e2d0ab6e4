package format

import (
	"kafka_go/format/expr"
	"kafka_go/internal/message"
)

// Templated is the text of the template setting.
var Templated = &Kind{
	Name:     "template",
	Settings: []SettingGroup{{"template"}},
	newEncoder: func(w *worker) recordEncoder {
		return &templateEncoder{template: w.config.Template, record: &w.record, templates: &w.templates}
	},
}

type templateEncoder struct {
	template  *expr.Template
	record    *record
	templates *renderer
}

func (e *templateEncoder) encode(dst []byte, _ string) ([]byte, message.Flags, error) {
	dst, rendered := e.templates.render(dst, e.template, acceptAll)
	if rendered.incomplete {
		e.record.countFallback(ValueUnresolved)
	}
	return dst, 0, nil
}
