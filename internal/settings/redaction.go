package settings

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"kafka_go/format/redact"
	"kafka_go/internal/textfile"
)

// withDigests is the value of redact_with that asks for keyed digests.
const withDigests = "hmac"

// shortestSafeKey is the length below which an HMAC key could be guessed.
const shortestSafeKey = 16

func (d declarations) redactionSettings() []setting {
	r := &d.Format.Redaction
	replacement := fmt.Sprintf("text of at most %d bytes, or %s", redact.MaxReplacement, withDigests)
	isReplacement := func(s string) (string, bool) { return s, len(s) <= redact.MaxReplacement && utf8.ValidString(s) }
	return []setting{
		{"redact_keys", "", parsed(&r.Keys, "a list of globs", listOf(redact.ParseGlob)),
			"Names whose values are [replaced](redaction.md), at any depth and inside text. Case is ignored."},
		{"redact_patterns", "",
			parsed(&r.Patterns, "a list of "+strings.Join(redact.PatternNames(), ", "), listOf(redact.ParsePattern)),
			"Kinds of secret to replace wherever they are."},
		{"redact_regex", "", parsed(&r.Regex, "an RE2 expression", redact.ParseExpression),
			"Its matches are replaced. If it has a group, only the first is."},
		{"redact_with", "[REDACTED]", checked(&r.With, replacement, isReplacement),
			"What takes a secret's place. `hmac` gives a keyed digest, so that equal values can still be joined."},
		{"redact_hmac_key", "", secret(&d.hmacKey.Value), "For `redact_with hmac`."},
		{"redact_hmac_key_file", "", filePath(&d.hmacKey.File).hidden(never),
			"The same, from a file, which is read again when it changes."},
	}
}

func listOf[T any](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(list string) (items []T, err error) {
		for _, text := range splitList(list) {
			item, err := parse(text)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	}
}

func (r resolver) resolveRedaction() {
	hasRules := r.given("redact_keys", "redact_patterns", "redact_regex")
	if !hasRules && r.given("redact_with") {
		r.warn("redact_with", "nothing is redacted without redact_keys, redact_patterns or redact_regex")
	}
	keySetting := r.firstGiven("redact_hmac_key_file", "redact_hmac_key")
	switch wantsDigests := strings.EqualFold(r.Format.Redaction.With, withDigests); {
	case !wantsDigests && keySetting != "":
		r.warn(keySetting, "it has no effect without redact_with hmac")
	case !wantsDigests:
	case keySetting == "":
		r.reject("redact_hmac_key", "required by redact_with hmac, unless redact_hmac_key_file is set")
	case r.hmacKey.Value != "" && r.hmacKey.File != "":
		r.reject("redact_hmac_key_file", "set either this or redact_hmac_key")
	default:
		r.resolveHMACKey(keySetting)
	}
}

func (r resolver) resolveHMACKey(keySetting string) {
	rules, fixed := &r.Format.Redaction, r.hmacKey.Value
	rules.HMACKey = func() string { return fixed }
	if r.hmacKey.File != "" {
		file, err := textfile.OpenSecret(r.hmacKey.File)
		if err != nil {
			r.reject(keySetting, err.Error())
			return
		}
		r.HMACKeyFile, rules.HMACKey = file, file.Text
	}
	if len(rules.HMACKey()) < shortestSafeKey {
		r.warn(keySetting, fmt.Sprintf("a key of under %d bytes can be guessed, and then so can the secrets",
			shortestSafeKey))
	}
}
