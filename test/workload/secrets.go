package workload

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// Redacting is settings with five keys and every pattern.
var Redacting = map[string]string{
	"redact_keys":     "password,authorization,api_key,*secret,*token",
	"redact_patterns": "email,card,ipv4,ipv6,jwt,bearer,aws_key,private_key,url_password",
}

var (
	secrets = []string{
		"password=hunter2", "ann@example.com", "4111 1111 1111 1111", "192.0.2.7", "2001:db8::7", "Bearer c2VjcmV0",
		"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln", "AKIAIOSFODNN7EXAMPLE", "postgres://app:hunter2@db/orders",
	}
	clientAddress = regexp.MustCompile(`"log":"10\.(\d+)\.(\d+)\.(\d+) `)
)

// WithRareSecrets puts a secret in the text of one record in a hundred. A line's client address would be a secret in
// every record, so it becomes a host name.
func WithRareSecrets(generate Generator) Generator {
	return func(r *rand.Rand, tag, n int) string {
		record := clientAddress.ReplaceAllString(generate(r, tag, n), `"log":"ip-$1-$2-$3 `)
		if n%100 != 0 {
			return record
		}
		secret := pick(r, secrets...) + " "
		return strings.NewReplacer(`"log":"`, `"log":"`+secret, `"msg":"`, `"msg":"`+secret).Replace(record)
	}
}
