package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Property is a key as it is written in a section. Fluent Bit makes one of each item in a YAML list.
type Property struct {
	Key, Value string
	Place      string // It has the form file:line, if that is known.
}

// Gather turns a section's properties into a Section's Get, with the items of each list joined.
// Its problems are those that Load cannot see: unknown and repeated keys.
func Gather(properties []Property) (get func(key string) string, problems Problems) {
	var known []string
	for _, key := range Keys() {
		known = append(known, key.Name)
	}
	lists, values := ListKeys(), map[string][]string{}
	for _, p := range properties {
		key, problem := strings.ToLower(p.Key), ""
		earlier := len(values[key])
		values[key] = append(values[key], p.Value)
		switch on, _ := ParseBool(p.Value); {
		case key == "tls" && on:
			problem = "Fluent Bit's own TLS settings cannot reach this plugin; remove it, and set security_protocol SSL"
		case IsHostKey(key):
		case !slices.Contains(known, key) && earlier == 0:
			problem = "unknown setting; " + suggest(key, known)
		case slices.Contains(known, key) && !slices.Contains(lists, key) && earlier == 1:
			problem = "it is set twice, or as a YAML list, but takes one value"
		}
		if problem != "" && p.Place != "" {
			problems = append(problems, fmt.Sprintf("%.80s (%s): %s", key, p.Place, problem))
		} else if problem != "" {
			problems = append(problems, fmt.Sprintf("%.80s: %s", key, problem))
		}
	}
	return func(key string) string {
		items := slices.DeleteFunc(slices.Clone(values[key]), func(item string) bool { return item == "" })
		if !slices.Contains(lists, key) {
			items = items[:min(len(items), 1)]
		}
		return strings.Join(items, ",")
	}, problems
}

// ListKeys names the keys that may be repeated, or given a YAML list.
func ListKeys() []string {
	lists := []string{"topics"}
	for _, s := range forListing().all() {
		if strings.HasPrefix(s.allowed, "a list") {
			lists = append(lists, s.key)
		}
	}
	for _, p := range properties() {
		for _, name := range p.names {
			if slices.Contains(lists, p.setting) {
				lists = append(lists, propertyPrefix+name)
			}
		}
	}
	return lists
}

// hostKeys are those that Fluent Bit keeps for itself.
var hostKeys = strings.Fields(`name match match_regex alias host port ipv6 workers retry_limit log_level
	log_suppress_interval storage.total_limit_size processors routes active condition
	tls tls.verify tls.verify_hostname tls.debug tls.vhost tls.ca_path tls.ca_file tls.crt_file tls.key_file
	tls.key_passwd tls.min_version tls.max_version tls.ciphers`)

var hostPrefixes = []string{"net.", "oauth2", "tls.proxy.", "_debug."}

// IsHostKey reports whether a key, in lower case, is one of those that Fluent Bit keeps for itself.
func IsHostKey(key string) bool {
	return slices.Contains(hostKeys, key) ||
		slices.ContainsFunc(hostPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

var withUnderscores = strings.NewReplacer(".", "_", "-", "_").Replace

// suggest names the key that was probably meant: ours for a librdkafka property, one that is spelt much the same,
// or one that has the same word in it.
func suggest(key string, known []string) string {
	key = withUnderscores(key[:min(len(key), 80)])
	for _, p := range properties() {
		for _, name := range p.names {
			if p.setting != "" && withUnderscores(name) == key {
				return "did you mean " + p.setting + "?"
			}
		}
	}
	// Fluent Bit's own tls.* keys would be no help, since they cannot reach the plugin.
	candidates := slices.DeleteFunc(slices.Concat(known, hostKeys), func(name string) bool {
		return strings.HasPrefix(name, "tls.")
	})
	distance := func(name string) int { return levenshtein.ComputeDistance(key, withUnderscores(name)) }
	slices.SortStableFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })
	at := 0
	if distance(candidates[0]) > max(2, len(key)/4) {
		at = slices.IndexFunc(candidates, func(name string) bool {
			return strings.Contains("_"+name+"_", "_"+key+"_") || strings.HasPrefix(key, name+"_")
		})
	}
	if at < 0 {
		return "the settings page lists them all"
	}
	return "did you mean " + candidates[at] + "?"
}

// trailingComment passes over a # in quotes, as in the path labels."a #b".
var trailingComment = regexp.MustCompile(`^(?:[^"]|"[^"]*")*[ \t]#`)

// CommentHint explains a value that LooksCommented.
const CommentHint = "the # and what follows it are part of the value, since the classic format has no trailing " +
	"comments; put a comment on a line of its own"

// LooksCommented reports whether a value seems to end in a comment. One of several lines comes from YAML.
func LooksCommented(value string) bool {
	return !strings.Contains(strings.TrimSpace(value), "\n") && trailingComment.MatchString(value)
}
