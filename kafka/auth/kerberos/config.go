package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
)

const defaultConfigPath = "/etc/krb5.conf"

// config answers the questions that a client has for krb5.conf, with MIT's defaults.
type config struct{ *profile }

// readConfig reads the file at path. If path is empty, it reads what MIT's library would, which need not exist.
func readConfig(path string) (config, error) {
	c := config{newProfile()}
	if path != "" {
		err := c.readFile(path)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == path {
			err = fmt.Errorf("cannot read the file that it names: %w", pathErr.Err)
		}
		return c, err
	}
	for _, path := range filepath.SplitList(cmp.Or(os.Getenv("KRB5_CONFIG"), defaultConfigPath)) {
		if err := c.include(path); err != nil {
			return c, err
		}
	}
	return c, nil
}

// missingFiles is a sentence for an error that a missing file may explain, with a space in front.
func (c config) missingFiles() string {
	if len(c.missing) == 0 {
		return ""
	}
	return fmt.Sprintf(" It may be in one of these, which do not exist: %.300s.", strings.Join(c.missing, ", "))
}

func (c config) libdefault(name string) string { return c.first(relation{"libdefaults", "", name}) }

// isOff reports whether the first of these switches that is set is off. Each is on by default.
func (c config) isOff(names ...string) bool {
	for _, name := range names {
		if value := strings.ToLower(c.libdefault(name)); value != "" {
			return slices.Contains([]string{"n", "no", "false", "nil", "0", "off"}, value)
		}
	}
	return false
}

func (c config) clockSkew() time.Duration {
	if seconds, err := strconv.ParseUint(c.libdefault("clockskew"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	return 5 * time.Minute
}

// realmOf returns the realm that [domain_realm] gives a host, or "".
func (c config) realmOf(host string) string {
	for domain := host; domain != ""; {
		if realm := c.first(relation{"domain_realm", "", domain}); realm != "" {
			return realm
		}
		// The order is a.example.com, .example.com, example.com, .com, com.
		if domain[0] == '.' {
			domain = domain[1:]
		} else {
			domain = domain[strings.IndexByte(domain+".", '.'):]
		}
	}
	return ""
}

var (
	aesTypes = []int32{
		etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96,
		etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
	}
	// supportedTypes has RC4 for old Active Directory accounts. It is never used with a broker.
	supportedTypes = append(slices.Clone(aesTypes), etypeID.RC4_HMAC)
	typeFamilies   = map[string][]int32{"default": supportedTypes, "aes": aesTypes, "rc4": {etypeID.RC4_HMAC}}
)

// encryptionTypes returns those of usable that a list such as default_tkt_enctypes allows, best first.
func (c config) encryptionTypes(list string, usable []int32) (allowed []int32) {
	text := cmp.Or(c.libdefault(list), c.libdefault("permitted_enctypes"), "default")
	for word := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(text, ",", " "))) {
		name := strings.TrimLeft(word, "+-")
		named, isFamily := typeFamilies[name]
		if !isFamily {
			named = []int32{etypeID.ETypesByName[name]}
		}
		for _, id := range named {
			switch at := slices.Index(allowed, id); {
			case word[0] == '-' && at >= 0:
				allowed = slices.Delete(allowed, at, at+1)
			case word[0] != '-' && at < 0 && slices.Contains(usable, id):
				allowed = append(allowed, id)
			}
		}
	}
	return allowed
}
