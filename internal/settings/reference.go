package settings

import (
	"fmt"
	"strings"
)

const referenceIntro = "# Settings\n\n" +
	"<!-- Generated from internal/settings by `make docs`. -->\n\n" +
	"Keys and choices ignore case. A switch takes on/off, true/false or yes/no. " +
	"`10M` is ten million bytes and `10MiB`\nis binary. A duration is `500ms`, `30s` or a number of seconds. " +
	"Lists are separated by commas; in YAML, write them as one\n" +
	"string too, because Fluent Bit passes on only the first item of a sequence. " +
	"[Paths and templates](routing.md#paths-and-templates)\nhave their own section.\n\n" +
	"A bad value or a contradiction stops start-up, and every problem is listed. " +
	"So does an unknown key from Fluent Bit 5.1.1 until 5.2;\n" +
	"for other hosts, `fluent-bit-kafka check -c` finds those. An unreachable broker does not stop start-up.\n"

// Reference renders docs/settings.md.
func Reference() string {
	var page strings.Builder
	page.WriteString(referenceIntro)
	for _, g := range forListing().groups() {
		fmt.Fprintf(&page, "\n## %s\n\n| Key | Default | Takes | Meaning |\n|---|---|---|---|\n", g.title)
		for _, s := range g.settings {
			fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", s.key, code(s.fallback),
				strings.ReplaceAll(s.allowed, "*", "`*`"), s.doc)
		}
	}
	page.WriteString("\n## librdkafka properties\n\nThese are read, with `rdkafka.` in front, in a section [moved " +
		"from the built-in output](migration.md).\n\n")
	page.WriteString("| Property | Becomes |\n|---|---|\n")
	for _, p := range properties() {
		fate := code(p.setting)
		if p.refusal != "" {
			fate = "An error: " + p.refusal + "."
		} else if p.note != "" {
			fate = "A warning: " + p.note + "."
		}
		fmt.Fprintf(&page, "| `%s` | %s |\n", strings.Join(p.names, "`, `"), fate)
	}
	return page.String()
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}
