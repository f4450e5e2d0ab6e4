package settings

import (
	"fmt"
	"strings"
)

const referenceIntro = "# Settings\n\n" +
	"<!-- Generated from internal/settings by `make docs`. -->\n\n" +
	"Keys and choices ignore case. A switch takes on/off, true/false or yes/no. " +
	"`10M` is ten million bytes and `10MiB`\nis binary. A duration is `500ms`, `30s` or a number of seconds. " +
	"A list has commas between its items, or is a YAML list, or\nrepeats its key. " +
	"[Paths and templates](routing.md#paths-and-templates) have their own section. " +
	"In the classic format, a comment\nneeds a line of its own.\n\n" +
	"An unknown key, a bad value or a contradiction stops start-up, and every problem is listed. " +
	"An unreachable broker does not.\n" +
	"`fluent-bit-kafka check -c` finds the same problems beforehand, with the line of each unknown key.\n\n" +
	"From Fluent Bit 5.1.1, an unknown key also fails `--dry-run` and halts a hot reload, with Fluent Bit's own " +
	"message. On a Fluent Bit\nnewer than 5.1 the plugin cannot list its keys: it ignores unknown ones, " +
	"and sees only the first item of a YAML list.\n"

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
		if p.harmless != nil {
			fate = "Accepted if it is `" + strings.Join(p.harmless, "` or `") + "`. Otherwise a" + fate[1:]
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
