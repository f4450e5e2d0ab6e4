package kerberos

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"kafka_go/internal/textfile"
)

// These limits end a file that includes itself, and bound the work for any other.
const (
	maxFiles   = 200
	maxNesting = 16
)

// profile is the content of krb5.conf and the files that it includes, read by MIT's rules.
//
// gokrb5's parser cannot serve. It has no includes, keeps only the last [realms] section, and refuses
// Red Hat's `dns_canonicalize_hostname = fallback`.
type profile struct {
	values  map[relation][]string // Each list is in the order of reading.
	missing []string              // These were included, but do not exist.
	files   int
}

// relation names a value. Its subsection, such as a realm's name, is empty for one directly in a section.
type relation struct{ section, subsection, name string }

func newProfile() *profile { return &profile{values: map[relation][]string{}} }

// first returns a relation's first value, which is the one that counts, or "".
func (p *profile) first(r relation) string {
	if values := p.values[r]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func (p *profile) readFile(path string) error {
	if p.files++; p.files > maxFiles {
		return fmt.Errorf("it includes itself, or more than %d files", maxFiles)
	}
	text, err := textfile.Read(path)
	if err != nil {
		return err
	}
	return p.parse(path, text, p.include)
}

// includedName matches the files of a directory that count, which leaves out the likes of x.conf.rpmnew.
var includedName = regexp.MustCompile(`^([A-Za-z0-9_-]+|[^.].*\.conf)$`)

// include reads a file or a directory. It passes over one that is missing, since a container is often given the
// host's krb5.conf without the files that it includes.
func (p *profile) include(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.missing = append(p.missing, path)
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return p.readFile(path)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err == nil && !entry.IsDir() && includedName.MatchString(entry.Name()) {
			err = p.include(filepath.Join(path, entry.Name()))
		}
	}
	return err
}

var includeLine = regexp.MustCompile(`^include(?:dir)?\s+([^=\s].*)$`)

// parse adds one file's text. Its errors quote no line, since the file may be a secret in the wrong setting.
func (p *profile) parse(path, text string, include func(path string) error) error {
	var place []string // This is the section, and then any subsections.
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		if included := includeLine.FindStringSubmatch(line); included != nil {
			target := included[1]
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(path), target)
			}
			if err := include(target); err != nil {
				return err
			}
			continue
		}
		var ok bool
		if place, ok = p.parseLine(place, line); !ok {
			return fmt.Errorf("line %d of %s is not [section], name = value, or a } that closes a {", number, path)
		}
	}
	return nil
}

// parseLine returns the place that the next line is in.
func (p *profile) parseLine(place []string, line string) (next []string, ok bool) {
	switch {
	case line == "" || line[0] == '#' || line[0] == ';':
		return place, true
	case line[0] == '[':
		section, _, closed := strings.Cut(line[1:], "]")
		return []string{section}, closed && len(place) <= 1
	case len(place) == 0 || line == "{": // MIT skips all before the first section. A brace may follow `name =`.
		return place, true
	case line[0] == '}':
		return place[:len(place)-1], len(place) > 1
	}
	name, value, ok := strings.Cut(line, "=")
	name, value = strings.TrimRight(name, " \t*"), strings.TrimSpace(value)
	if value == "" || value[0] == '{' {
		return append(place, name), ok && len(place) < maxNesting
	}
	r := relation{place[0], strings.Join(place[1:], " "), name}
	p.values[r] = append(p.values[r], strings.Trim(withoutComment(value), `"`))
	return place, true
}

// withoutComment is kinder than MIT, which takes a comment for part of the value. No value that we use has a #.
func withoutComment(value string) string {
	value, _, _ = strings.Cut(value, "#")
	return strings.TrimSpace(value)
}
