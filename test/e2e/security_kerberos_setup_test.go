package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kafka_go/test/rig"
)

const (
	brokerRealm     = "KAFKA.TEST"
	brokerPrincipal = "kafka/localhost"
)

// kerberized is an Apache Kafka of its own, whose realm a test may upset.
type kerberized struct {
	*rig.Cluster
	kdc          *rig.KDC
	brokerKeytab string
	config       string     // This is the clients' krb5.conf.
	door         *rig.Proxy // It is in front of the SASL_PLAINTEXT listener.
	secured, ca  string     // These are the SASL_SSL listener and its authority.
}

// byName returns a loopback address with the name that the broker's principal has.
func byName(address string) string { return strings.Replace(address, "127.0.0.1", "localhost", 1) }

func startKerberized(t *testing.T) *kerberized {
	if rig.ApacheLibs() == "" || !rig.HasKDC() {
		t.Skip("needs Apache Kafka, krb5-kdc, krb5-admin-server and libfaketime; run make test-kafka")
	}
	t.Parallel()
	k, dir := &kerberized{kdc: rig.NewKDC(t, brokerRealm).Start()}, t.TempDir()
	k.kdc.Admin("addprinc", "-randkey", brokerPrincipal)
	k.brokerKeytab, k.config = k.kdc.NewKeys(brokerPrincipal), redHatConfig(t, rig.Krb5Conf(k.kdc))
	ca, plain, secured := rig.NewAuthority(t, "test CA"), rig.FreeAddress(t), rig.FreeAddress(t)
	server := ca.Issue(t, "localhost", time.Hour)
	k.door, k.secured, k.ca = rig.StartProxy(t, plain), byName(secured), rig.WriteFile(t, dir, "ca.pem", ca.CertPEM)
	login := fmt.Sprintf("com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true "+
		"isInitiator=false keyTab=%q principal=%q;", k.brokerKeytab, brokerPrincipal+"@"+brokerRealm)
	k.Cluster = rig.StartApache(t, rig.Apache{
		Nodes: 1,
		JVM:   []string{"-Djava.security.krb5.conf=" + rig.WriteFile(t, dir, "krb5.conf", rig.Krb5Conf(k.kdc))},
		Listeners: []rig.Listener{
			{Name: "PLAIN", Protocol: "SASL_PLAINTEXT", Address: plain, Advertised: byName(k.door.Address)},
			{Name: "SECURED", Protocol: "SASL_SSL", Address: secured, Advertised: k.secured},
		},
		Settings: keys{
			"sasl.enabled.mechanisms": "GSSAPI", "sasl.kerberos.service.name": "kafka",
			"sasl.kerberos.principal.to.local.rules":        "RULE:[1:$1],RULE:[2:$1]",
			"listener.name.plain.gssapi.sasl.jaas.config":   login,
			"listener.name.secured.gssapi.sasl.jaas.config": login,

			"ssl.keystore.type":     "PEM",
			"ssl.keystore.location": rig.WriteFile(t, dir, "server.pem", server.KeyPEM+server.CertPEM),
		},
	})
	return k
}

// redHatConfig writes a krb5.conf as Red Hat lays it out, with site's text in one of the included files.
func redHatConfig(t *testing.T, site string) string {
	dir := t.TempDir()
	included := filepath.Join(dir, "krb5.conf.d")
	rig.WriteFile(t, included, "00-site.conf", site)
	rig.WriteFile(t, included, "00-site.conf.rpmnew", "[libdefaults\n")
	rig.WriteFile(t, included, "kcm_default_ccache", "[libdefaults]\n    default_ccache_name = KCM:\n")
	rig.WriteFile(t, included, "sssd_enable_idp",
		"[plugins]\n clpreauth = {\n  module = idp:/usr/lib64/sssd/modules/sssd_krb5_idp_plugin.so\n }\n")
	policy := rig.WriteFile(t, dir, "krb5.config", "[libdefaults]\npermitted_enctypes = aes256-cts-hmac-sha384-192 "+
		"aes128-cts-hmac-sha256-128 aes256-cts-hmac-sha1-96 aes128-cts-hmac-sha1-96 camellia256-cts-cmac\n")
	rig.Check(t, os.Symlink(policy, filepath.Join(included, "crypto-policies")))
	return rig.WriteFile(t, dir, "krb5.conf", `# The included files come first, and so they win.
includedir `+included+`/

[logging]
    default = FILE:/var/log/krb5libs.log

[libdefaults]
    dns_lookup_realm = false
    ticket_lifetime = 24h
    renew_lifetime = 7d
    forwardable = true
    rdns = false
    pkinit_anchors = FILE:/etc/pki/tls/certs/ca-bundle.crt
    spake_preauth_groups = edwards25519
    qualify_shortname = ""
    default_ccache_name = KEYRING:persistent:%{uid}

[realms]

[domain_realm]
`)
}

// output is a section that sends to a new topic.
func (k *kerberized) output(t *testing.T, topic string, more keys) keys {
	k.CreateTopic(t, topic, 2, nil)
	return keys{
		"brokers": byName(k.door.Address), "topic": topic, "workers": "1", "security_protocol": "SASL_PLAINTEXT",
		"sasl_kerberos_config": k.config, "backoff_max": "500ms",
	}.With(more)
}

// newClient adds a principal that must preauthenticate, and returns its keytab.
func newClient(kdc *rig.KDC, name string, options ...string) string {
	kdc.Admin(append(append([]string{"addprinc", "-randkey", "+requires_preauth"}, options...), name)...)
	return kdc.NewKeys(name)
}

func fileText(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	rig.Check(t, err)
	return string(content)
}
