package rig

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// KDC is MIT's Kerberos server for one realm, as Debian's krb5-kdc and krb5-admin-server install it.
type KDC struct {
	*Process
	Realm, Address string
	t              T
	dir            string
}

// HasKDC reports whether all that a KDC needs is installed.
func HasKDC() bool {
	return kdcProgram("krb5kdc") != "" && kdcProgram("kadmin.local") != "" && libfaketime() != ""
}

func kdcProgram(name string) string {
	onPath, _ := exec.LookPath(name)
	forRoot, _ := exec.LookPath("/usr/sbin/" + name)
	return cmp.Or(onPath, forRoot)
}

func libfaketime() string {
	found, _ := filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1")
	return cmp.Or(found...)
}

// NewKDC makes a realm's database. Start runs its server.
func NewKDC(t T, realm string) *KDC {
	t.Helper()
	k := &KDC{Realm: realm, Address: FreeAddress(t), t: t, dir: t.TempDir()}
	WriteFile(t, k.dir, "krb5.conf", Krb5Conf(k))
	WriteFile(t, k.dir, "kdc.conf", fmt.Sprintf(`[realms]
%[1]s = {
	kdc_listen = %[2]s
	kdc_tcp_listen = %[2]s
	database_name = %[3]s/principals
	key_stash_file = %[3]s/stash
	supported_enctypes = aes256-sha1:normal aes128-sha1:normal aes256-sha2:normal aes128-sha2:normal
}
[logging]
default = STDERR
`, realm, k.Address, k.dir))
	Output(t, k.command("kdb5_util", "create", "-s", "-P", "master"))
	return k
}

// Krb5Conf is a configuration that names only these KDCs, and never asks DNS. The first has the default realm.
func Krb5Conf(kdcs ...*KDC) string {
	text := fmt.Sprintf(`[libdefaults]
default_realm = %s
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
rdns = false
[realms]
`, kdcs[0].Realm)
	for _, k := range kdcs {
		text += fmt.Sprintf("%s = {\n\tkdc = %s\n}\n", k.Realm, k.Address)
	}
	return text
}

func (k *KDC) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(kdcProgram(name), args...)
	cmd.Env = append(os.Environ(), "KRB5_CONFIG="+filepath.Join(k.dir, "krb5.conf"),
		"KRB5_KDC_PROFILE="+filepath.Join(k.dir, "kdc.conf"), "KRB5RCACHETYPE=none")
	return cmd
}

// Start runs the server, at first or after it was killed, with any more variables in its environment.
func (k *KDC) Start(environment ...string) *KDC {
	k.t.Helper()
	cmd := k.command("krb5kdc", "-n")
	cmd.Env = append(cmd.Env, environment...)
	k.Process = Run(k.t, cmd)
	k.Await("commencing operation", 1)
	return k
}

// StartAhead runs the server with a clock that is an hour ahead.
func (k *KDC) StartAhead() *KDC {
	k.t.Helper()
	return k.Start("LD_PRELOAD="+libfaketime(), "FAKETIME=+1h")
}

// Admin runs one command of kadmin.
func (k *KDC) Admin(args ...string) {
	k.t.Helper()
	Output(k.t, k.command("kadmin.local", append([]string{"-p", "admin"}, args...)...))
}

// NewKeys gives principals new keys, which makes any earlier keytab stale. It returns the path of a keytab with them.
func (k *KDC) NewKeys(args ...string) string {
	k.t.Helper()
	path := filepath.Join(k.t.TempDir(), "keytab")
	k.Admin(append([]string{"ktadd", "-k", path}, args...)...)
	return path
}

// Logins counts the ticket-granting tickets that a principal has been given since the server last started.
func (k *KDC) Logins(name string) (count int) {
	for line := range strings.Lines(k.Log()) {
		if strings.Contains(line, "AS_REQ") && strings.Contains(line, "ISSUE") && strings.Contains(line, " "+name+"@") {
			count++
		}
	}
	return count
}
