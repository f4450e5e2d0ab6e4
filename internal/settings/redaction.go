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

func (d *draft) redactionSettings() []setting {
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

func (d *draft) resolveRedaction() {
	hasRules := d.given("redact_keys", "redact_patterns", "redact_regex")
	if !hasRules && d.given("redact_with") {
		d.warn("redact_with", "nothing is redacted without redact_keys, redact_patterns or redact_regex")
	}
	keySetting := d.firstGiven("redact_hmac_key_file", "redact_hmac_key")
	switch wantsDigests := strings.EqualFold(d.Format.Redaction.With, withDigests); {
	case !wantsDigests && keySetting != "":
		d.warn(keySetting, "it has no effect without redact_with hmac")
	case !wantsDigests:
	case keySetting == "":
		d.reject("redact_hmac_key", "required by redact_with hmac, unless redact_hmac_key_file is set")
	case d.hmacKey.Value != "" && d.hmacKey.File != "":
		d.reject("redact_hmac_key_file", "set either this or redact_hmac_key")
	default:
		d.resolveHMACKey(keySetting)
	}
}

func (d *draft) resolveHMACKey(keySetting string) {
	r, fixed := &d.Format.Redaction, d.hmacKey.Value
	r.HMACKey = func() string { return fixed }
	if d.hmacKey.File != "" {
		file, err := textfile.OpenSecret(d.hmacKey.File)
		if err != nil {
			d.reject(keySetting, err.Error())
			return
		}
		d.HMACKeyFile, r.HMACKey = file, file.Text
	}
	if len(r.HMACKey()) < shortestSafeKey {
		d.warn(keySetting, fmt.Sprintf("a key of under %d bytes can be guessed, and then so can the secrets",
			shortestSafeKey))
	}
}
