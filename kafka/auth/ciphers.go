package auth

import (
	"crypto/tls"
	"errors"
	"slices"
	"strings"
)

// cipherSuite is one that Go offers for TLS 1.2.
type cipherSuite struct {
	id    uint16
	name  string // This is OpenSSL's name.
	kinds string // These are OpenSSL's keywords for it, beside those of every suite.
}

const (
	everySuite = "ECDHE ALL DEFAULT HIGH PROFILE=SYSTEM EECDH ECDH KECDHE KEECDH"
	gcm        = " AES AESGCM TLSV1.2"
	chacha     = " CHACHA20 TLSV1.2"
	cbc        = " AES CBC SHA SHA1 TLSV1 TLSV1.0"
)

var cipherSuites = []cipherSuite{
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, "ECDHE-ECDSA-AES128-GCM-SHA256", "AES128 ECDSA AECDSA" + gcm},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, "ECDHE-ECDSA-AES256-GCM-SHA384", "AES256 ECDSA AECDSA" + gcm},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, "ECDHE-RSA-AES128-GCM-SHA256", "AES128 ARSA" + gcm},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, "ECDHE-RSA-AES256-GCM-SHA384", "AES256 ARSA" + gcm},
	{tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-ECDSA-CHACHA20-POLY1305", "ECDSA AECDSA" + chacha},
	{tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-RSA-CHACHA20-POLY1305", "ARSA" + chacha},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, "ECDHE-ECDSA-AES128-SHA", "AES128 ECDSA AECDSA" + cbc},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA, "ECDHE-ECDSA-AES256-SHA", "AES256 ECDSA AECDSA" + cbc},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, "ECDHE-RSA-AES128-SHA", "AES128 ARSA" + cbc},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA, "ECDHE-RSA-AES256-SHA", "AES256 ARSA" + cbc},
}

// matches reports whether it is what a word names. A word may join keywords with +.
func (s cipherSuite) matches(word string) bool {
	names := append(strings.Fields(everySuite+" "+s.kinds), s.name, tls.CipherSuiteName(s.id))
	isForeign := func(part string) bool { return !slices.Contains(names, part) }
	return !slices.ContainsFunc(strings.Split(word, "+"), isForeign)
}

func splitOpenSSLList(text string) []string {
	return strings.FieldsFunc(strings.ToUpper(text), func(r rune) bool { return strings.ContainsRune(":, ", r) })
}

// ParseCipherSuites reads a list in OpenSSL's syntax. As there, a word that names no known suite adds none.
// Go chooses the order itself.
func ParseCipherSuites(text string) (ids []uint16, err error) {
	words := splitOpenSSLList(text)
	for _, suite := range cipherSuites {
		chosen, banned := false, false
		for _, word := range words {
			word, _, _ = strings.Cut(word, "@") // What follows sets the order or the security level.
			switch {
			case !suite.matches(strings.TrimLeft(word, "!-")):
			case word[0] == '!':
				banned = true
			default:
				chosen = word[0] != '-'
			}
		}
		if chosen && !banned {
			ids = append(ids, suite.id)
		}
	}
	if ids == nil {
		return nil, errors.New("it leaves no suite of TLS 1.2 with ECDHE and AES-GCM, ChaCha20 or AES-CBC; " +
			"TLS 1.3's cannot be chosen, but tls_min_version can require it")
	}
	return ids, nil
}

var curves = map[string]tls.CurveID{
	"X25519": tls.X25519, "X25519MLKEM768": tls.X25519MLKEM768,
	"P-256": tls.CurveP256, "PRIME256V1": tls.CurveP256, "SECP256R1": tls.CurveP256,
	"P-384": tls.CurveP384, "SECP384R1": tls.CurveP384, "P-521": tls.CurveP521, "SECP521R1": tls.CurveP521,
}

// ParseCurves reads a list of key exchange groups by OpenSSL's names, and leaves out those that Go lacks.
func ParseCurves(text string) (ids []tls.CurveID, err error) {
	for _, name := range splitOpenSSLList(text) {
		if id, known := curves[name]; known {
			ids = append(ids, id)
		}
	}
	if ids == nil {
		return nil, errors.New("want one or more of X25519, P-256, P-384, P-521 and X25519MLKEM768")
	}
	return ids, nil
}
