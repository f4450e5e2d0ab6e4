package settings

import (
	"errors"
	"fmt"
	"math"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// value is a kind of setting, bound to the place where its result goes.
type value struct {
	allowed string // for errors and the reference page
	parse   func(text string) error
	shown   visibility
}

func (v value) hidden(shown visibility) value {
	v.shown = shown
	return v
}

// parsed is a value read by a function whose errors say what is wrong.
func parsed[T any](into *T, allowed string, parse func(string) (T, error)) value {
	return value{allowed: allowed, parse: func(text string) (err error) {
		*into, err = parse(text)
		return err
	}}
}

// checked is a value that is either acceptable or not.
func checked[T any](into *T, allowed string, parse func(string) (T, bool)) value {
	return value{allowed: allowed, parse: func(text string) error {
		result, ok := parse(text)
		if !ok {
			return errors.New("want " + allowed)
		}
		*into = result
		return nil
	}}
}

func text(into *string) value {
	return checked(into, "text", func(s string) (string, bool) { return s, true })
}

func secret(into *string) value { return text(into).hidden(never) }

func filePath(into *string) value {
	v := text(into)
	v.allowed = "a path"
	return v
}

func pemSource(into *string) value {
	v := secret(into)
	v.allowed = "a path, or PEM"
	return v
}

// maxNameLength is far below the 32,767 at which a Kafka string's length overflows.
const maxNameLength = 255

func shortText(into *string) value {
	return checked(into, fmt.Sprintf("text of at most %d bytes", maxNameLength),
		func(s string) (string, bool) { return s, len(s) <= maxNameLength })
}

// ParseBool reads a switch as Fluent Bit does.
func ParseBool(s string) (on, ok bool) {
	switch strings.ToLower(s) {
	case "on", "true", "yes":
		return true, true
	case "off", "false", "no":
		return false, true
	default:
		return false, false
	}
}

func boolean(into *bool) value { return checked(into, "on or off", ParseBool) }

func integer[T int | int64](into *T, least, most T) value {
	return checked(into, fmt.Sprintf("a whole number from %d to %d", least, most), func(s string) (T, bool) {
		n, err := strconv.ParseInt(s, 10, 64)
		return T(n), err == nil && n >= int64(least) && n <= int64(most)
	})
}

func size[T int | int64](into *T, least, most T) value {
	allowed := fmt.Sprintf("a size from %d bytes to %s", least,
		strings.Replace(humanize.IBytes(uint64(most)), ".0 ", "", 1))
	v := checked(into, allowed+", such as 10M or 10MiB", func(s string) (T, bool) {
		n, err := humanize.ParseBytes(s)
		// humanize drops commas, which would read 1,5M as 15M.
		return T(n), err == nil && !strings.Contains(s, ",") && n >= uint64(least) && n <= uint64(most)
	})
	v.allowed = allowed
	return v
}

const longestDuration = 24 * time.Hour

func duration(into *time.Duration, least time.Duration) value {
	allowed := fmt.Sprintf("a duration from %v to 24h", least)
	v := checked(into, allowed+", such as 500ms or 30s", func(s string) (time.Duration, bool) {
		if seconds, err := strconv.ParseFloat(s, 64); err == nil && !math.IsNaN(seconds) {
			s += "s"
		}
		d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(s, " ", "")))
		return d, err == nil && d >= least && d <= longestDuration
	})
	v.allowed = allowed
	return v
}

// durationOrOff gives a negative duration for off.
func durationOrOff(into *time.Duration) value {
	v := duration(into, 0)
	return value{allowed: v.allowed + ", or off", parse: func(text string) error {
		if on, isSwitch := ParseBool(text); isSwitch && !on {
			*into = -1
			return nil
		}
		if err := v.parse(text); err != nil {
			return fmt.Errorf("%w, or off", err)
		}
		return nil
	}}
}

// option is one value of a choice. Its first name is the documented one.
type option[T any] struct {
	names []string
	value T
}

func is[T any](value T, names ...string) option[T] { return option[T]{names, value} }

func choice[T any](into *T, options ...option[T]) value {
	names := make([]string, len(options))
	for i, o := range options {
		names[i] = o.names[0]
	}
	last := len(names) - 1
	return checked(into, strings.Join(names[:last], ", ")+" or "+names[last], func(s string) (none T, ok bool) {
		for _, o := range options {
			for _, name := range o.names {
				if strings.EqualFold(s, name) {
					return o.value, true
				}
			}
		}
		return none, false
	})
}

func words[T ~string](into *T, names ...T) value {
	options := make([]option[T], len(names))
	for i, name := range names {
		options[i] = is(name, string(name))
	}
	return choice(into, options...)
}

func splitList(s string) (items []string) {
	for item := range strings.SplitSeq(s, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func parseGlobs(s string) ([]string, error) {
	globs := splitList(s)
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil {
			return nil, fmt.Errorf("%q is not a glob; use *, ? and [a-z]", glob)
		}
	}
	return globs, nil
}
