package settings_test

import (
	"fmt"
	"strings"
	"testing"

	"kafka_go/test/rig"
)

func TestRedactionProblemsAndWarnings(t *testing.T) {
	digests := keys{"redact_keys": "password", "redact_with": "hmac"}
	empty := rig.WriteFile(t, t.TempDir(), "key", "\n")
	for _, c := range []struct {
		given keys
		want  string
	}{
		{keys{"redact_keys": "a, b[c"}, `the glob "b[c" is malformed from character 2`},
		{keys{"redact_patterns": "email,phone"}, `"phone" is not one of email, card,`},
		{keys{"redact_regex": `pin(?=\d)`}, "from character 4, at `(?=`"},
		{keys{"redact_with": strings.Repeat("x", 65)}, "want text of at most 64 bytes, or hmac"},
		{keys{"redact_with": "x"}, "redact_with: nothing is redacted"},
		{keys{"redact_hmac_key": "hunter2"}, "redact_hmac_key: it has no effect"},
		{digests, "redact_hmac_key: required"},
		{digests.With(keys{"redact_hmac_key": "hunter2"}), "redact_hmac_key: a key of under 16 bytes"},
		{digests.With(keys{"redact_hmac_key": "hunter2", "redact_hmac_key_file": empty}), "set either this or"},
		{digests.With(keys{"redact_hmac_key_file": empty}), "redact_hmac_key_file: the file is empty"},
		{digests.With(keys{"redact_hmac_key_file": "hunter2"}), "redact_hmac_key_file: cannot read"},
	} {
		s, err := load(ours.With(c.given))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(s.Warnings)
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%v:\n got %s\nwant %s, and no key", c.given, got, c.want)
		}
	}
}
