package flbconf

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"kafka_go/test/rig"
)

const (
	classic = "@SET topic=logs\n[SERVICE]\n    flush 1\n[OUTPUT]\n    name kafka_go\n" +
		"    # a comment\n    topic ${topic}-${STAGE}-${UNSET:-x}\n    buffer_dir /a b\n"
	asYAML = "env:\n  topic: logs\npipeline:\n  outputs:\n    - name: kafka_go\n" +
		"      topic: ${topic}-${STAGE}-${UNSET:-x}\n      bufferDir: /a b\n"
	want = "name=kafka_go topic=logs-prod-x buffer_dir=/a b "
)

func describe(c *Config) (text string) {
	for _, output := range c.Outputs {
		for _, p := range output.Properties {
			text += p.Key + "=" + p.Value + " "
		}
	}
	return text
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Setenv("STAGE", "prod")
	utf16 := func(s string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return encoded
	}
	for name, save := range map[string]func(string) string{
		"clean":       strings.Clone,
		"CRLF":        strings.NewReplacer("\n", "\r\n").Replace,
		"BOM":         func(s string) string { return "\uFEFF" + s },
		"UTF-16":      utf16,
		"blank lines": strings.NewReplacer("\n", "  \n\n   \n").Replace,
		"upper case":  strings.NewReplacer("name", "NAME", "[OUTPUT]", "[output]", "@SET", "@set").Replace,
		"no last LF":  strings.TrimSpace,
	} {
		for file, text := range map[string]string{"f.conf": classic, "f.yaml": asYAML} {
			c, err := Read(rig.WriteFile(t, t.TempDir(), file, save(text)))
			if err != nil || describe(c) != want {
				t.Errorf("%s, %s: got %+v and error %v, want %s", name, file, c, err, want)
			}
		}
	}
}

func TestMessagesNameTheCause(t *testing.T) {
	t.Setenv("STAGE", "prod")
	for cause, file := range map[string][2]string{
		"byte-order mark":                          {"f.conf", "\uFEFF" + classic},
		"f.conf:5: Fluent Bit needs a plain space": {"f.conf", strings.ReplaceAll(classic, "name ", "name\t")},
		"carriage return":                          {"f.conf", strings.ReplaceAll(classic, "\n", "\r")},
		"must end in .yaml":                        {"f.conf", asYAML},
		"included twice":                           {"f.conf", "@INCLUDE f.conf"},
		"no file gone.conf":                        {"f.conf", "@INCLUDE gone.conf"},
		"NOWHERE is not set":                       {"f.conf", classic + "    key ${NOWHERE}"},
		// Fluent Bit leaves it so.
		"{a}-${STAGE}":        {"f.conf", classic + "    key {a}-${STAGE}"},
		"this file has tabs":  {"f.yaml", strings.ReplaceAll(asYAML, "  ", "\t")},
		"starts with { or [":  {"f.yaml", asYAML + "      key: {a}"},
		"no-break spaces":     {"f.yaml", strings.ReplaceAll(asYAML, "name: ", "name:\u00a0")},
		"brokers=a brokers=b": {"f.yaml", asYAML + "      brokers: [a, b]"},
		"topic=logs-prod-x buffer_dir=/a b key=prod-${STAGE}": {"f.conf", classic + "    key ${STAGE}{a}-${STAGE}"},
	} {
		c, err := Read(rig.WriteFile(t, t.TempDir(), file[0], file[1]))
		said := fmt.Sprint(err)
		if err == nil {
			said = fmt.Sprint(c.Refusal, c.Warnings, describe(c))
		}
		if !strings.Contains(said, cause) {
			t.Errorf("%q is not in: %s", cause, said)
		}
	}
}

func TestIncludes(t *testing.T) {
	t.Setenv("STAGE", "prod")
	dir := t.TempDir()
	rig.WriteFile(t, dir, "conf.d/out.conf", classic)
	rig.WriteFile(t, dir, "conf.d/out.yaml", asYAML)
	for name, text := range map[string]string{
		"main.conf": "@INCLUDE conf.d/*.conf\n", "main.yaml": "includes:\n  - conf.d/out.yaml\n",
	} {
		if c, err := Read(rig.WriteFile(t, dir, name, text)); err != nil || describe(c) != want {
			t.Errorf("%s: got %+v and error %v, want %s", name, c, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(classic)
	f.Add(asYAML)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "include") || strings.Contains(text, "file:") {
			t.Skip("it would read files")
		}
		for _, parse := range []func(*Config, string, string) error{(*Config).parseClassic, (*Config).parseYAML} {
			c := &Config{variables: map[string]string{}}
			if err := parse(c, "file", text); err != nil && !strings.HasPrefix(err.Error(), "file") {
				t.Errorf("the error does not say where: %v", err)
			}
			c.collectOutputs()
		}
	})
}
