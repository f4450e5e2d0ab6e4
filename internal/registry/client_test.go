package registry_test

import (
	"compress/gzip"
	"crypto/tls"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kafka_go/internal/registry"
	"kafka_go/test/rig"
)

func TestTroubleIsExplained(t *testing.T) {
	t.Parallel()
	elsewhere := rig.StartRegistry(t, nil)
	echo := func(w http.ResponseWriter, request *http.Request) {
		rig.Reply(http.StatusBadGateway, request.Header.Get("Authorization"))(w, request)
	}
	compressed := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipper, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		_, _ = zipper.Write(make([]byte, 5<<20))
		_ = zipper.Close()
	}
	for _, c := range []struct {
		want    string
		handler http.HandlerFunc
	}{
		{"wants other credentials (HTTP 401)", rig.Refusal(40101, "hunter2 is wrong")},
		{`denies access (HTTP 403, "no role")`, rig.Refusal(40301, "no role")},
		{`is failing or overloaded (HTTP 500, "no leader")`, rig.Refusal(50004, "no leader")},
		{"is failing or overloaded (HTTP 429)", rig.Reply(http.StatusTooManyRequests, "")},
		{"is failing or overloaded (HTTP 502)", echo},
		{"does not answer as a schema registry would (HTTP 404)", rig.Reply(http.StatusNotFound, "<html>")},
		{"does not answer as a schema registry would (HTTP 404,", rig.Refusal(404, "no such path")},
		{"answers with a redirect (HTTP 302)", http.RedirectHandler(elsewhere.URL, http.StatusFound).ServeHTTP},
		{"is not JSON", rig.Reply(http.StatusOK, "<html>")},
		{"is not JSON", rig.Reply(http.StatusOK, "")},
		{"is not a schema registry's", rig.Reply(http.StatusOK, "{}")},
		{"is not a schema registry's", rig.Reply(http.StatusOK, "[]")},
		{"is not a schema registry's", rig.Reply(http.StatusOK, `{"schema":"\"int\""}`)},
		{"is not a schema registry's", rig.Reply(http.StatusOK, `{"schema":"\"int\"","id":4294967297}`)},
		{"more than 4 MiB", rig.Reply(http.StatusOK, strings.Repeat(" ", 5<<20))},
		{"more than 4 MiB", compressed},
		{"closed the connection", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
	} {
		r := rig.StartRegistry(t, nil)
		r.Answer("/", c.handler)
		got := find(t, configFor(t, r.URL, keys{"schema_registry_bearer_token": "hunter2"}))
		contains(t, got, "subject logs-value: the schema registry at "+r.URL)
		contains(t, got, c.want)
		if strings.Contains(got, "hunter2") || r.Writes.Load() > 0 {
			t.Errorf("got %q and %d writes, want no secret and none", got, r.Writes.Load())
		}
	}
	equal(t, elsewhere.Requests.Load(), 0)
}

func TestRefusedRegistrationIsExplained(t *testing.T) {
	t.Parallel()
	for want, handler := range map[string]http.HandlerFunc{
		`not compatible with the subject's earlier versions (HTTP 409, "n is new")`: rig.Reply(http.StatusConflict,
			`{"error_code":0,"message":"n is new"}`),
		`refuses the request (HTTP 422, "read-only")`: rig.Refusal(42205, "read-only"),
	} {
		r := rig.StartRegistry(t, nil)
		r.Answer("/versions", handler)
		contains(t, find(t, configFor(t, r.URL, keys{"schema_str": eventV1})), want)
	}
}

func TestSlowRegistry(t *testing.T) {
	t.Parallel()
	r := rig.StartRegistry(t, nil)
	r.Answer("/", rig.Hang)
	contains(t, find(t, configFor(t, r.URL, keys{"dial_timeout": "20ms"})), "did not answer within 20ms")
}

func TestTheURLThatWorksIsKept(t *testing.T) {
	t.Parallel()
	failing, working := rig.StartRegistry(t, nil), rig.StartRegistry(t, nil)
	failing.Answer("/", rig.Refusal(50003, "no leader"))
	cfg := configFor(t, "http://"+rig.FreeAddress(t)+", "+failing.URL+", "+working.URL+"/", nil)
	direct := registry.NewDirect(t.Context(), cfg, true)
	for _, topic := range []string{"a", "b"} {
		_, err := direct.Find(topic)
		equal(t, err, nil)
	}
	equal(t, failing.Requests.Load(), 1)

	working.Proxy.Down()
	contains(t, find(t, cfg), "refused the connection, and no other of its URLs works")
}

func TestCredentialsRotate(t *testing.T) {
	t.Parallel()
	r, dir := rig.StartRegistry(t, nil), t.TempDir()
	var seen atomic.Value
	r.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
		seen.Store(request.Header.Get("Authorization"))
		return false
	})
	file := rig.WriteFile(t, dir, "secret", "one\n")
	basic := configFor(t, r.URL, keys{"schema_registry_http_user": "bob", "schema_registry_http_passwd_file": file})
	bearer := configFor(t, r.URL, keys{"schema_registry_bearer_token_file": file})
	sent := func(cfg *registry.Config) string {
		equal(t, find(t, cfg), ownName+" 1")
		header, _ := seen.Load().(string)
		return header
	}
	equal(t, sent(basic)+", "+sent(bearer), "Basic Ym9iOm9uZQ==, Bearer one")
	rig.WriteFile(t, dir, "secret", "\uFEFFtwo\r\n")
	equal(t, sent(basic)+", "+sent(bearer), "Basic Ym9iOnR3bw==, Bearer two")
	rig.WriteFile(t, dir, "secret", "")
	contains(t, find(t, bearer), "schema_registry_bearer_token_file: the file is empty")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	ca, dir := rig.NewAuthority(t, "ca"), t.TempDir()
	server := ca.Issue(t, "127.0.0.1", time.Hour).TLS()
	server.ClientAuth, server.ClientCAs = tls.RequireAndVerifyClientCert, ca.Pool()
	r := rig.StartRegistry(t, server)
	present := func(client *rig.Identity) keys {
		return keys{
			"schema_registry_tls_ca_cert":     ca.CertPEM,
			"schema_registry_tls_client_cert": rig.WriteFile(t, dir, "cert", client.CertPEM),
			"schema_registry_tls_client_key":  rig.WriteFile(t, dir, "key", client.KeyPEM),
		}
	}
	contains(t, find(t, configFor(t, r.URL, nil)), "set schema_registry_tls_ca_cert")

	cfg := configFor(t, r.URL, present(rig.NewAuthority(t, "stranger")))
	contains(t, find(t, cfg), "the schema registry at "+r.URL) // Whether its alert or its hang-up comes first varies.
	equal(t, r.Requests.Load(), 0)
	present(ca.Issue(t, "client", time.Hour))
	equal(t, find(t, cfg), ownName+" 1")

	plain := strings.Replace(rig.StartRegistry(t, nil).URL, "http:", "https:", 1)
	contains(t, find(t, configFor(t, plain, nil)), "does not speak TLS on that port")
}
