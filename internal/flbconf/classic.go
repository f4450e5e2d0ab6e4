package flbconf

import (
	"fmt"
	"strings"
	"unicode"
)

const blanks = " \t"

// classicFile reads one file in the classic format. It never quotes a line, which may hold a secret.
type classicFile struct {
	*Config
	place   string
	section *Section // It is nil before the first.

	// Fluent Bit takes a file's indentation from its first indented line, even a comment or a blank one.
	indent, indentPlace string
}

func (c *Config) parseClassic(path, text string) error {
	text, hasMark := strings.CutPrefix(text, byteOrderMark)
	if hasMark {
		c.refuse(path, "it has a byte-order mark, which Fluent Bit cannot read; save it as plain UTF-8")
	}
	f, number := classicFile{Config: c}, 0
	for line := range strings.Lines(text) {
		number++
		f.place = fmt.Sprintf("%s:%d", path, number)
		if strings.Contains(strings.TrimSpace(line), "\r") {
			return fmt.Errorf("%s: its lines end in a bare carriage return; save it with LF or CRLF line ends", path)
		}
		if err := f.readLine(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")); err != nil {
			return err
		}
	}
	return nil
}

func (f *classicFile) readLine(line string) error {
	switch {
	case line == "" || line[0] == '#':
		return nil
	case line[0] == '@':
		return f.directive(line)
	case line[0] == '[':
		return f.startSection(line)
	}
	content := strings.TrimLeftFunc(line, unicode.IsSpace)
	f.checkIndent(line[:len(line)-len(content)], content)
	switch {
	case content == "" || content[0] == '#':
		return nil
	case content[0] == '@':
		f.warn(f.place, "Fluent Bit takes an indented directive for a key, and does not follow it")
		return f.addKey(content)
	case content[0] == '[':
		f.refuse(f.place, "Fluent Bit takes a section's name only at the start of a line; remove the indentation")
		return f.startSection(content)
	default:
		return f.addKey(content)
	}
}

func (f *classicFile) checkIndent(indent, content string) {
	if indent == "" || strings.Trim(indent, blanks) != "" {
		f.refuse(f.place, "Fluent Bit needs the keys of a section indented with spaces or tabs")
		return
	}
	if f.indent == "" {
		f.indent, f.indentPlace = indent, f.place
	}
	// Twice as deep is allowed too, being meant for the keys of a group.
	if strings.HasPrefix(indent, f.indent) && (len(indent) == len(f.indent) || len(indent) == 2*len(f.indent)) {
		return
	}
	line := "this line"
	if content == "" {
		line = "this blank line"
	} else if content[0] == '#' {
		line = "this comment"
	}
	f.refuse(f.place, fmt.Sprintf("%s is indented by %s, and %s by %s; Fluent Bit needs the same all through a file",
		line, describeIndent(indent), f.indentPlace, describeIndent(f.indent)))
}

func describeIndent(indent string) string {
	var parts []string
	for _, blank := range []struct{ text, name string }{{"\t", "tab"}, {" ", "space"}} {
		if count := strings.Count(indent, blank.text); count == 1 {
			parts = append(parts, "1 "+blank.name)
		} else if count > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", count, blank.name))
		}
	}
	return strings.Join(parts, " and ")
}

// classicSections is in the order in which Fluent Bit looks for the first that starts with the name in brackets.
var classicSections = strings.Fields(
	"service parser multiline_parser stream_processor plugins upstream_servers customs inputs filters outputs")

func (f *classicFile) startSection(line string) error {
	name, _, closed := strings.Cut(strings.ToLower(line[1:]), "]")
	if !closed {
		return fmt.Errorf("%s: the section's name has no closing ]", f.place)
	}
	if name == "parser" || name == "multiline_parser" {
		f.refuse(f.place, "Fluent Bit takes parsers only from a file that parsers_file names")
	}
	for _, kind := range classicSections {
		if name != "" && strings.HasPrefix(kind, name) {
			f.section = f.addSection(kind, f.place)
			return nil
		}
	}
	f.warn(f.place, fmt.Sprintf("Fluent Bit ignores this section, since it knows none named %.40q", name))
	f.section = &Section{}
	return nil
}

func (f *classicFile) addKey(content string) error {
	if f.section == nil {
		return fmt.Errorf("%s: expected a section such as [OUTPUT] (a YAML file's name must end in .yaml)", f.place)
	}
	gap := strings.IndexFunc(content, unicode.IsSpace)
	if gap < 0 || strings.TrimSpace(content[gap:]) == "" {
		return fmt.Errorf("%s: expected a key, a space and a value", f.place)
	}
	if !strings.HasPrefix(strings.TrimLeft(content[gap:], "\t"), " ") {
		f.refuse(f.place, "Fluent Bit needs a plain space after the key, not a tab or a special space")
	}
	f.section.Properties = append(f.section.Properties, Property{
		Key: strings.ToLower(content[:gap]), Value: strings.TrimSpace(content[gap:]), Place: f.place,
	})
	return nil
}

func (f *classicFile) directive(line string) error {
	name, argument, spaced := strings.Cut(line, " ")
	if !spaced {
		return fmt.Errorf("%s: expected @INCLUDE or @SET, a plain space and more", f.place)
	}
	switch strings.ToUpper(name) {
	case "@INCLUDE":
		pattern := strings.TrimSpace(argument)
		if pattern != argument {
			f.refuse(f.place, "Fluent Bit takes the spaces around the file's name as part of it")
		}
		if strings.Contains(pattern, "*") {
			return f.include(f.place, pattern, f.parseClassic, f.root)
		}
		return f.include(f.place, pattern, f.parseClassic, ".", f.root)
	case "@SET":
		variable, value, ok := strings.Cut(strings.TrimSpace(argument), "=")
		if !ok || strings.HasSuffix(variable, " ") {
			f.warn(f.place, "this sets nothing; write @SET name=value, with no spaces around the =")
		} else if err := f.setVariable(f.place, variable, value); err != nil {
			f.warn(f.place, err.Error())
		}
	default:
		f.warn(f.place, "Fluent Bit ignores this line; the only directives are @INCLUDE and @SET")
	}
	return nil
}
