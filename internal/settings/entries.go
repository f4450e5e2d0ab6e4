package settings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kafka_go/internal/message"
)

// entries holds a section's values as text, where each came from, and what is wrong with them.
type entries struct {
	section  Section
	values   map[string]string // These are as given, or translated from a built-in section.
	origins  map[string]string // This names the built-in key that a value came from.
	rejected map[string]bool
	// commented lists the keys whose values seem to end in a comment.
	commented []string
	problems  Problems
	warnings  []string
}

func newEntries(section Section) *entries {
	return &entries{
		section: section, values: map[string]string{}, origins: map[string]string{}, rejected: map[string]bool{},
	}
}

// read takes a key's value from the section. Spaces are part of a secret, but a line break
// at its end is a leftover from the file that it came from.
func (e *entries) read(key string, secret bool) string {
	text := strings.TrimRight(e.section.Get(key), "\r\n")
	if !secret {
		text = strings.TrimSpace(text)
	}
	if text != "" {
		e.values[key] = text
	}
	if LooksCommented(text) && !slices.Contains(e.commented, key) {
		e.commented = append(e.commented, key)
	}
	return text
}

func (e *entries) given(keys ...string) bool { return e.firstGiven(keys...) != "" }

func (e *entries) firstGiven(keys ...string) string {
	if at := slices.IndexFunc(keys, func(key string) bool { return e.values[key] != "" }); at >= 0 {
		return keys[at]
	}
	return ""
}

// name is a key as the user wrote it.
func (e *entries) name(key string) string { return cmp.Or(e.origins[key], key) }

// reject adds a problem with key, unless it has one already.
func (e *entries) reject(key, problem string) {
	if !e.rejected[key] {
		e.rejected[key] = true
		e.problems = append(e.problems, e.name(key)+": "+problem)
	}
}

func (e *entries) warn(key, warning string) {
	e.warnings = append(e.warnings, e.name(key)+": "+warning)
}

func (e *entries) addProblems(errs []error) {
	for _, err := range errs {
		e.problems = append(e.problems, err.Error())
	}
}

// oneForm reports whether a secret is given, and rejects it if that is both inline and as a file.
func (e *entries) oneForm(key string) bool {
	if e.given(key) && e.given(key+"_file") {
		e.reject(key, "set either this or "+key+"_file")
	}
	return e.given(key, key+"_file")
}

// explainComments must come after every other check. A comment may be the cause of any problem, so it is listed with
// them. Alone it is a warning, since a # may be meant, except in a list of names: one of them would match nothing.
func (e *entries) explainComments(declared []setting) {
	refuse := len(e.problems) > 0 || slices.ContainsFunc(declared, func(s setting) bool {
		isNames := strings.HasPrefix(s.allowed, "a list") && !strings.Contains(s.allowed, "=")
		return isNames && slices.Contains(e.commented, s.key)
	})
	for _, key := range e.commented {
		if refuse {
			e.problems = append(e.problems, key+": "+CommentHint)
		} else {
			e.warnings = append(e.warnings, key+": "+CommentHint)
		}
	}
}

// checkTopic leaves a built-in section's names to the broker, as librdkafka does.
func (e *entries) checkTopic(name string) error {
	if e.given("topics") {
		return message.CheckForeignTopic(name)
	}
	return message.CheckTopic(name)
}

// parse gives a setting its value, or else its default. A value that the setting refuses becomes a problem.
func (e *entries) parse(s setting) {
	text := cmp.Or(e.values[s.key], s.fallback)
	if text == "" {
		return
	}
	if err := s.parse(text); err != nil {
		e.problems = append(e.problems, fmt.Sprintf("%s%s: %v", e.name(s.key), s.shown.quote(text), err))
		e.rejected[s.key] = true
	}
}
