package severity_test

import (
	"strings"
	"testing"

	"kafka_go/format/severity"
)

func TestFieldsAndTheirScales(t *testing.T) {
	const usual = "ERROR=error Warning=warn 3=error 50=error"
	for name, pairs := range map[string]string{
		"level": "0=none 1=fatal 3=error 4=warn 5=info 7=debug 8=none 10=trace 20=debug 30=info 35=info 40=warn " +
			"50=error 60=fatal 70=none 100=debug 137=none 250=info 300=warn 400=error 550=fatal " +
			"5000=trace 40000=error 999999=none E=error x=none " +
			"ERROR+4=error DEBUG-4=debug error404=none errors=none dpanic=fatal notice=info",
		"LEVEL": usual, "lvl": usual, "log.level": usual, "log_level": usual, "logLevel": usual, "levelname": usual,
		"level_name": usual, "@l": usual, "@level": usual, "severityText": usual, "SEVERITY_LEVEL": usual,
		"Severity":        "0=fatal 3=error 100=debug 300=info 400=warn 500=error 800=fatal 900=none",
		"severity_text":   "ERROR2=error TRACE4=trace",
		"severity_number": "0=none 1=trace 4=trace 5=debug 9=info 13=warn 17=error 20=error 21=fatal 24=fatal 25=none",
		"levelno":         "5=trace 10=debug 20=info 30=warn 40=error 50=fatal",
		"LogLevel":        "0=trace 2=info 4=error 5=fatal 6=none Critical=fatal",
		"Level":           "0=info 1=fatal 2=error 3=warn 4=info 5=debug 50=error Error=error",
		"PRIORITY":        "0=fatal 2=fatal 3=error 4=warn 5=info 6=info 7=debug 8=none",
		"pri":             "11=error 191=debug 192=none",
		"EventType":       "Error=error Information=info SuccessAudit=none 3=none",
	} {
		field := severity.FieldNamed([]byte(name))
		if field == severity.NotAField {
			t.Errorf("%s is not taken for a severity's field", name)
		}
		for pair := range strings.FieldsSeq(pairs) {
			text, want, _ := strings.Cut(pair, "=")
			if got := field.OfText([]byte(text)).String(); got != want {
				t.Errorf("%s %s: got %s, want %s", name, text, got, want)
			}
		}
	}
}

func TestNamesThatHoldNoSeverity(t *testing.T) {
	for _, name := range []string{"", "l", "log", "levels", "sublevel", "level_id", "status", "error", "Priority"} {
		if got := severity.FieldNamed([]byte(name)); got != severity.NotAField {
			t.Errorf("%q: got field %d, want none", name, got)
		}
	}
}
