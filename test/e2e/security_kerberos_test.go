package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"kafka_go/test/rig"
)

// The parts run in turn, since they share one KDC and broker, and some of them upset those.
func TestKerberos(t *testing.T) {
	k := startKerberized(t)
	t.Run("logins", k.testLogins)
	t.Run("mistakes", k.testMistakes)
	t.Run("expiry, an outage and new keys", k.testLongRun)
	t.Run("a silent KDC", k.testSilentKDC)
}

// otherRealm starts a realm whose clients the broker's realm trusts.
func (k *kerberized) otherRealm(t *testing.T, name string) *rig.KDC {
	other := rig.NewKDC(t, name)
	for _, kdc := range []*rig.KDC{k.kdc, other} {
		kdc.Admin("addprinc", "-pw", "trust", "krbtgt/"+brokerRealm+"@"+name)
	}
	return other.Start()
}

// onlyUDP passes datagrams on to a KDC, as a firewall that refuses TCP would.
func onlyUDP(t *testing.T, kdc *rig.KDC) *rig.KDC {
	address := rig.FreeAddress(t)
	front, err := net.ListenPacket("udp", address)
	rig.Check(t, err)
	back, err := net.Dial("udp", kdc.Address)
	rig.Check(t, err)
	t.Cleanup(func() { _, _ = front.Close(), back.Close() })
	go func() {
		datagram := make([]byte, 1<<16)
		for size, client, err := front.ReadFrom(datagram); err == nil; size, client, err = front.ReadFrom(datagram) {
			_, _ = back.Write(datagram[:size])
			size, _ = back.Read(datagram)
			_, _ = front.WriteTo(datagram[:size], client)
		}
	}()
	return &rig.KDC{Realm: kdc.Realm, Address: address}
}

func (k *kerberized) testLogins(t *testing.T) {
	keytab, other := newClient(k.kdc, "shipper/node1"), k.otherRealm(t, "CLIENTS.TEST")
	k.kdc.Admin("addprinc", "-pw", password, "+requires_preauth", "-e", "aes256-sha1:special", "alice")
	k.kdc.Admin("addprinc", "-pw", "10µs²", "-e", "aes256-sha2:special", "bob")
	k.kdc.Admin("addprinc", "-randkey", "+requires_preauth", "old")
	k.kdc.Admin("addprinc", "-randkey", "+requires_preauth", "ancient")
	k.kdc.Admin("addprinc", "-randkey", "second")
	withConfig := func(text string) keys {
		return keys{"sasl_kerberos_keytab": keytab, "sasl_kerberos_config": redHatConfig(t, text)}
	}
	outputs := map[string]keys{
		"keytab": {"sasl_kerberos_keytab": keytab},
		"tls":    {"sasl_kerberos_keytab": keytab, "brokers": k.secured, "security_protocol": "", "tls_ca_cert": k.ca},
		"salted-password": {
			"sasl_kerberos_principal": "alice",
			"sasl_password_file":      rig.WriteFile(t, t.TempDir(), "pw", password+"\n"),
		},
		"no-preauthentication": {"sasl_kerberos_principal": "bob@" + brokerRealm, "sasl_password": "10µs²"},
		"one-type-and-two-principals": {
			"sasl_kerberos_principal": "old",
			"sasl_kerberos_keytab":    k.kdc.NewKeys("-e", "aes128-sha1", "second", "old"),
		},
		"rc4": {
			"sasl_kerberos_keytab": k.kdc.NewKeys("-e", "rc4-hmac", "ancient"),
			"sasl_kerberos_config": rig.WriteFile(t, t.TempDir(), "krb5.conf", rig.Krb5Conf(k.kdc)),
		},
		"udp":              withConfig(rig.Krb5Conf(onlyUDP(t, k.kdc))),
		"first-kdc-silent": withConfig(rig.Krb5Conf(&rig.KDC{Realm: brokerRealm, Address: silentKDC(t, nil)}, k.kdc)),
		"another-realm": withConfig(rig.Krb5Conf(other, k.kdc) + "[domain_realm]\nlocalhost = " + brokerRealm).
			With(keys{"sasl_kerberos_keytab": newClient(other, "visitor")}),
		"built-in": {
			"topic": "", "topics": "built-in", "security_protocol": "", "rdkafka.security.protocol": "sasl_plaintext",
			"rdkafka.sasl.kerberos.keytab": keytab, "rdkafka.sasl.kerberos.service.name": "kafka",
			"rdkafka.sasl.kerberos.principal": "shipper/node1@" + brokerRealm,
		},
	}
	for _, name := range []string{"aes256-sha1", "aes128-sha1", "aes256-sha2", "aes128-sha2"} {
		outputs[name] = withConfig(rig.Krb5Conf(k.kdc) + "[libdefaults]\npermitted_enctypes = " + name)
	}
	var sections []keys
	for topic, output := range outputs {
		sections = append(sections, k.output(t, topic, output).With(keys{"alias": topic, "log_level": "debug"}))
	}
	hosts := []*rig.Host{rig.StartTestHost(t, sections...)}
	if rig.FluentBit() != "" {
		hosts = append(hosts, rig.StartFluentBit(t, rig.Setup{Outputs: sections}))
	}
	for i, host := range hosts {
		host.Ready().Send("tag", rig.Numbered(100*i, 100*i+100))
		for topic := range outputs {
			rig.WaitFor(t, "the records of "+topic, func() (string, bool) {
				return host.Tail(), k.Count(t, topic) >= 100*i+100
			})
			equal(t, k.Audit(t, topic, 100*i+100), rig.Audit{})
		}
		stop(t, host)
		wantAbsent(t, host.Log(), password, "10µs²")
	}
}

func (k *kerberized) testMistakes(t *testing.T) {
	stale := newClient(k.kdc, "careless")
	good := k.output(t, "mistakes", keys{"sasl_kerberos_keytab": k.kdc.NewKeys("careless")})
	check := func(given keys) (string, int) {
		return cli(t, "", append([]string{"check"}, good.With(given).Flags()...)...)
	}
	out, code := check(nil)
	contains(t, out, "ok    kerberos", "got a ticket of careless@KAFKA.TEST for kafka/localhost@KAFKA.TEST",
		"authenticated with GSSAPI", "ok    leader")
	equal(t, code, 0)

	k.kdc.Admin("addprinc", "-randkey", "zookeeper/localhost")
	k.kdc.Admin("addprinc", "-pw", password, "+requires_preauth", "carol")
	k.kdc.Admin("addprinc", "-pw", password, "dave")
	ahead := rig.NewKDC(t, "AHEAD.TEST")
	ahead.Admin("addprinc", "-pw", password, "dave")
	early, aheadConfig := newClient(ahead, "early"), redHatConfig(t, rig.Krb5Conf(ahead.StartAhead()))
	const skew = "this host's clock is about 1h0m0s behind the KDC's"
	as := func(name, password string) keys {
		return keys{"sasl_kerberos_keytab": "", "sasl_kerberos_principal": name, "sasl_password": password}
	}
	unchecked := as("dave", password) // Without preauthentication, the KDC never sees our clock.
	unchecked["sasl_kerberos_config"] = aheadConfig
	withConfig := func(text string) keys { return keys{"sasl_kerberos_config": redHatConfig(t, text)} }
	nowhere := &rig.KDC{Realm: brokerRealm, Address: rig.FreeAddress(t)}
	for _, c := range []struct {
		given      keys
		step, want string
	}{
		{keys{"sasl_kerberos_keytab": early, "sasl_kerberos_config": aheadConfig}, "kerberos", skew},
		{unchecked, "kerberos", skew},
		{
			keys{"brokers": k.door.Address}, "kerberos",
			"the KDC does not know the service principal kafka/127.0.0.1@KAFKA.TEST. The broker's name in brokers",
		},
		{
			keys{"sasl_kerberos_service_name": "zookeeper"}, "sasl",
			"GSSAPI authentication failed with a ticket of careless@KAFKA.TEST for zookeeper/localhost@KAFKA.TEST",
		},
		{
			keys{"sasl_kerberos_keytab": stale}, "kerberos",
			"key for careless@KAFKA.TEST is stale: the KDC has another. Replace sasl_kerberos_keytab, " +
				"whose newest key is version 2",
		},
		{
			withConfig(rig.Krb5Conf(nowhere)), "kerberos",
			"no KDC of KAFKA.TEST can be reached (" + nowhere.Address + ": connection refused)",
		},
		{as("carol", "not-"+password), "kerberos", "the KDC does not accept the password of carol@KAFKA.TEST"},
		{as("dave", "not-"+password), "kerberos", "the KDC does not accept the password of dave@KAFKA.TEST"},
		{as("nobody", password), "kerberos", "the KDC does not know the principal nobody@KAFKA.TEST"},
		{as("carol@kafka.test", password), "kerberos", `no KDC is known for the realm "kafka.test"`},
		{
			keys{"sasl_kerberos_keytab": newClient(k.kdc, "barred", "-allow_tix")}, "kerberos",
			"the account of barred@KAFKA.TEST is locked, disabled or expired",
		},
		{
			withConfig(rig.Krb5Conf(k.kdc) + "[domain_realm]\nlocalhost = FAR.TEST"), "kerberos",
			"the KDC has no trust krbtgt/FAR.TEST@KAFKA.TEST",
		},
		{
			keys{"sasl_kerberos_principal": "carol"}, "settings",
			`sasl_kerberos_keytab: it has no key for "carol@KAFKA.TEST", only for "careless@KAFKA.TEST"`,
		},
	} {
		out, code := check(c.given)
		contains(t, out, "fail  "+c.step, c.want)
		wantAbsent(t, out, password)
		if code == 0 {
			t.Errorf("got exit code 0, want a failure:\n%s", out)
		}
	}
}

// Two outputs get the same records. One has tickets that last seconds, and the other has tickets that last a day.
func (k *kerberized) testLongRun(t *testing.T) {
	const lifetime = 3 * time.Second
	dir := t.TempDir()
	mount(t, dir, keys{"keytab": fileText(t, newClient(k.kdc, "brief", "-maxlife", "3 seconds"))})
	host := rig.StartTestHost(t,
		k.output(t, "brief", keys{"sasl_kerberos_keytab": filepath.Join(dir, "keytab"), "check_on_start": "off"}),
		k.output(t, "lasting", keys{"sasl_kerberos_keytab": newClient(k.kdc, "lasting"), "check_on_start": "off"}),
	).Ready()
	sent := 0
	// reconnect has both outputs log in again, for more records.
	reconnect := func() {
		k.door.Cut()
		host.Send("tag", rig.Numbered(sent, sent+100))
		sent += 100
		k.AwaitCount(t, "lasting", sent)
	}
	// expire waits for what was sent, and then for the brief tickets to run out.
	expire := func() {
		k.AwaitCount(t, "brief", sent)
		time.Sleep(lifetime + time.Second) // Kerberos rounds its times to seconds.
	}

	reconnect()
	expire()
	before := k.kdc.Logins("brief")
	reconnect()
	rig.WaitFor(t, "a new login", func() (int, bool) { return k.kdc.Logins("brief"), k.kdc.Logins("brief") > before })

	k.AwaitCount(t, "brief", sent)
	k.kdc.Kill()
	expire()
	reconnect()
	host.Await("no KDC of KAFKA.TEST can be reached", 1)
	equal(t, k.Count(t, "brief"), sent-100)
	k.kdc.Start()

	k.AwaitCount(t, "brief", sent)
	rotated := k.kdc.NewKeys("brief")
	expire()
	reconnect()
	host.Await("the keytab's key for brief@KAFKA.TEST is stale", 1)
	mount(t, dir, keys{"keytab": fileText(t, rotated)})

	// The broker's own key changes, and so it refuses the lasting ticket.
	k.AwaitCount(t, "brief", sent)
	rig.Check(t, os.Rename(k.kdc.NewKeys(brokerPrincipal), k.brokerKeytab))
	reconnect()

	k.AwaitCount(t, "brief", sent)
	stop(t, host)
	equal(t, k.Audit(t, "brief", sent), rig.Audit{})
	equal(t, k.Audit(t, "lasting", sent), rig.Audit{})
}

// silentKDC takes requests and never answers. It signals each connection, if called is not nil.
func silentKDC(t *testing.T, called chan<- struct{}) string {
	address := rig.FreeAddress(t)
	listener, err := net.Listen("tcp", address)
	rig.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				select {
				case called <- struct{}{}:
				default:
				}
				_, _ = io.Copy(io.Discard, conn)
				_ = conn.Close()
			}()
		}
	}()
	return address
}

func (k *kerberized) testSilentKDC(t *testing.T) {
	called := make(chan struct{}, 64)
	working := k.output(t, "silent", keys{"sasl_kerberos_keytab": newClient(k.kdc, "patient"), "log_level": "debug"})
	config := redHatConfig(t, rig.Krb5Conf(&rig.KDC{Realm: brokerRealm, Address: silentKDC(t, called)}))
	stuck := working.With(keys{"sasl_kerberos_config": config, "dial_timeout": "1h", "shutdown_timeout": "0"})

	// Every output is waiting for the KDC when it is reloaded or stopped.
	const reloads = 12
	host := rig.StartTestHost(t, stuck).Ready()
	for i := range reloads + 1 {
		rig.Eventually(t, "a call to the KDC", func() bool { return len(called) > 0 })
		for range len(called) {
			<-called
		}
		if i < reloads {
			host.Reload(stuck)
		}
	}
	stop(t, host)
	var counts []int
	for _, match := range regexp.MustCompile(`released: goroutines=(\d+)`).FindAllStringSubmatch(host.Log(), -1) {
		count, _ := strconv.Atoi(match[1])
		counts = append(counts, count)
	}
	// A count may include some that are just ending. One that stayed after each reload would add at least six.
	growth := slices.Min(counts[len(counts)-3:]) - slices.Max(counts[:3])
	wantAtMost(t, fmt.Sprint("growth in goroutines, from ", counts), growth, 3)
	t.Logf("goroutines at each release: %v", counts)

	rig.WaitFor(t, "check to give up on the KDC", func() (string, bool) {
		out, _ := cli(t, "", append([]string{"check"}, stuck.With(keys{"dial_timeout": "1s"}).Flags()...)...)
		return out, strings.Contains(out, ": no answer within dial_timeout). Check that the KDC is running")
	})
}
