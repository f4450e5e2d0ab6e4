// Package redact replaces the secrets in a Fluent Bit event. It does no I/O.
//
// A Redactor walks an event's msgpack (event.go) and searches each key and value (search.go). One cheap pass over a
// text looks for a few bytes that every secret of a kind must have (triggers.go), and only there does that kind's
// finder look closer. What is found is a list of spans, which are then replaced (replace.go).
//
// Time is linear in the input, since no finder is called again inside what it has already read.
package redact

import (
	"fmt"
	"slices"
	"strings"
)

// Rule is a reason to replace something.
type Rule uint8

// These are the rules. Those from Email to URLPassword are the built-in patterns.
const (
	Key Rule = iota
	Email
	Card
	IPv4
	IPv6
	JWT
	Bearer
	AWSKey
	PrivateKey
	URLPassword
	Regex
	// Limit replaces what would cost too much to search, or to replace piece by piece.
	Limit
	ruleCount
)

var ruleNames = [ruleCount]string{
	"key", "email", "card", "ipv4", "ipv6", "jwt", "bearer", "aws_key", "private_key", "url_password", "regex", "limit",
}

// String returns the rule's name in the settings and the metrics.
func (r Rule) String() string { return ruleNames[r] }

// PatternNames lists the built-in patterns.
func PatternNames() []string { return slices.Clone(ruleNames[Email : URLPassword+1]) }

// ParsePattern returns the built-in pattern with this name.
func ParsePattern(name string) (Rule, error) {
	i := slices.Index(PatternNames(), strings.ToLower(name))
	if i < 0 {
		return 0, fmt.Errorf("%q is not one of %s", name, strings.Join(PatternNames(), ", "))
	}
	return Email + Rule(i), nil
}

// Counts holds the number of replacements by rule.
type Counts [ruleCount]int

// MaxReplacement is the most bytes that Config.With may have. It bounds how much an event can grow.
const MaxReplacement = 64

// Config says what to replace, and with what.
type Config struct {
	Keys     []Glob
	Patterns []Rule
	Regex    *Expression

	// With takes each secret's place, unless HMACKey is set.
	With string
	// HMACKey returns the current key for digests. It is called once for each chunk, from any goroutine.
	HMACKey func() string
}

// Enabled reports whether there is anything to look for.
func (c *Config) Enabled() bool { return len(c.Keys) > 0 || len(c.Patterns) > 0 || c.Regex != nil }
