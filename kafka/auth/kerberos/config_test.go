package kerberos

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kafka_go/test/rig"
)

// noDNS starts every krb5.conf here, so that nothing but loopback is ever asked.
const noDNS = "[libdefaults]\ndns_lookup_kdc = false\ndns_canonicalize_hostname = false\n"

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
		t.Errorf("\n got %s\nwant %s, and no secret", got, want)
	}
}

func withDefaults(pairs ...string) config {
	c := config{newProfile()}
	for pair := range slices.Chunk(pairs, 2) {
		c.values[relation{"libdefaults", "", pair[0]}] = pair[1:]
	}
	return c
}

func TestIncludedFilesAreMerged(t *testing.T) {
	dir := t.TempDir()
	rig.WriteFile(t, dir, "conf.d/10-site", "[realms]\nA = {\n kdc = 127.0.0.1:1 # the first\n}\n")
	rig.WriteFile(t, dir, "conf.d/20.conf", "\uFEFF[libdefaults]\r\ndefault_realm = A\r\n")
	rig.WriteFile(t, dir, "conf.d/20.conf.rpmsave", "[broken")
	rig.WriteFile(t, dir, "conf.d/.hidden.conf", "[broken")
	rig.Check(t, os.Symlink("absent", filepath.Join(dir, "conf.d/crypto-policies")))
	c, err := readConfig(rig.WriteFile(t, dir, "krb5.conf", "includedir "+dir+"/conf.d/\ninclude nowhere\n"+noDNS+`
	default_realm = B
; a comment
[realms]*
	A =
	{
		auth_to_local_names = {
			kdc = somebody
		}
		auth_to_local = RULE:[1:$1@$0](^.*@A$)s/@.*//
		kdc* = "[::1]"
		kdc = https://127.0.0.1/KdcProxy
	}*
[domain_realm]
	.a.test = A
	b.a.test = B`))
	rig.Check(t, err)
	equal(t, c.libdefault("default_realm"), "A")
	equal(t, fmt.Sprint(c.routesTo(t.Context(), nil, "A")),
		"[{tcp 127.0.0.1:1} {udp 127.0.0.1:1} {tcp [::1]:88} {udp [::1]:88}]")
	equal(t, fmt.Sprint(c.missing), fmt.Sprintf("[%s/conf.d/crypto-policies %[1]s/nowhere]", dir))
	for host, want := range map[string]string{"x.a.test": "A", "b.a.test": "B", "x.b.a.test": "B", "a.test": ""} {
		equal(t, host+" "+c.realmOf(host), host+" "+want)
	}
	_, err = new(kdcs).ask(t.Context(), c, "B", nil)
	wantError(t, err, "which do not exist: "+dir+"/conf.d/crypto-policies")
}

func TestConfigFromTheEnvironment(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("KRB5_CONFIG", dir+"/absent:"+rig.WriteFile(t, dir, "krb5.conf", noDNS+"default_realm = A"))
	c, err := readConfig("")
	rig.Check(t, err)
	equal(t, c.libdefault("default_realm"), "A")
}

func TestBadConfig(t *testing.T) {
	for text, want := range map[string]string{
		"hunter2":                        "line 4 of ",
		"}":                              "line 4 of ",
		"[realms]\nA = {\n[hunter2]":     "line 6 of ",
		"include krb5.conf":              "it includes itself",
		"includedir .":                   "it includes itself",
		strings.Repeat("a = {\n", 10000): "line 19 of ",
	} {
		_, err := readConfig(rig.WriteFile(t, t.TempDir(), "krb5.conf", noDNS+text))
		wantError(t, err, want)
	}
	_, err := readConfig(filepath.Join(t.TempDir(), "hunter2"))
	wantError(t, err, "cannot read the file that it names: no such file")
}

func TestEncryptionTypes(t *testing.T) {
	for list, want := range map[string]string{
		"":                    "[18 17 20 19 23]",
		"DEFAULT -rc4":        "[18 17 20 19]",
		"aes128-cts, +aes":    "[17 18 20 19]",
		"camellia des3 - rc4": "[23]",
	} {
		c := withDefaults("permitted_enctypes", list)
		equal(t, fmt.Sprint(c.encryptionTypes("default_tkt_enctypes", supportedTypes)), want)
	}
}

// zone stands in for DNS, and notes what it is asked.
type zone struct{ asked []string }

func (z *zone) LookupSRV(_ context.Context, service, network, name string) (string, []*net.SRV, error) {
	if service+" "+network+" "+name != "kerberos tcp A." {
		return "", nil, errors.New("no such host")
	}
	return "", []*net.SRV{{Target: "kdc.test.", Port: 750}}, nil
}

func (z *zone) answer(question, answer string) ([]string, error) {
	z.asked = append(z.asked, question)
	return []string{answer}, nil
}

func (z *zone) LookupCNAME(_ context.Context, host string) (string, error) {
	answers, err := z.answer(host, "Real.test.")
	return answers[0], err
}

func (z *zone) LookupHost(_ context.Context, host string) ([]string, error) {
	return z.answer(host, "127.0.0.2")
}

func (z *zone) LookupAddr(_ context.Context, address string) ([]string, error) {
	return z.answer(address, "reverse.test.")
}

func TestKDCsFromDNS(t *testing.T) {
	equal(t, fmt.Sprint(withDefaults().routesTo(t.Context(), &zone{}, "A")), "[{tcp kdc.test.:750}]")
	equal(t, fmt.Sprint(withDefaults("dns_lookup_kdc", "No").routesTo(t.Context(), &zone{}, "A")), "[]")
}

func TestHostNames(t *testing.T) {
	for _, c := range []struct{ canonicalize, rdns, want string }{
		{"", "", "[reverse.test alias.test] [alias.test real.test 127.0.0.2]"},
		{"true", "false", "[real.test alias.test] [alias.test]"},
		{"fallback", "false", "[alias.test real.test] [alias.test]"},
		{"false", "true", "[alias.test] []"},
	} {
		dns, cfg := &zone{}, withDefaults("dns_canonicalize_hostname", c.canonicalize, "rdns", c.rdns)
		names := slices.Collect(cfg.hostNames(t.Context(), dns, "Alias.test."))
		equal(t, fmt.Sprint(names, dns.asked), c.want)
	}
}

func FuzzProfile(f *testing.F) {
	f.Add(noDNS+"include x\n[realms]\nA = {\nkdc = 127.0.0.1\n}\n[domain_realm]\n.a = A", "x.a")
	f.Fuzz(func(t *testing.T, text, host string) {
		c := config{newProfile()}
		if c.parse("krb5.conf", text, func(string) error { return nil }) != nil {
			return
		}
		c.routesTo(t.Context(), &zone{}, c.realmOf(host))
		if got := c.encryptionTypes("default_tgs_enctypes", aesTypes); len(got) > len(aesTypes) {
			t.Errorf("got %v, want only some of %v", got, aesTypes)
		}
	})
}
