package rig

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// Registry is a schema registry in this process. Its own test of compatibility always passes.
type Registry struct {
	*srfake.Registry
	// Proxy is in front of it, at URL.
	Proxy *Proxy
	URL   string
	// Requests counts them all, and Writes those that ask to register a schema.
	Requests, Writes atomic.Int64

	t T
}

// StartRegistry runs a registry. It speaks TLS if it is given a configuration.
func StartRegistry(t T, secure *tls.Config) *Registry {
	r := &Registry{Registry: srfake.NewRegistry(), t: t}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.Requests.Add(1)
		if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/versions") {
			r.Writes.Add(1)
		}
		r.Handler().ServeHTTP(w, request)
	}))
	server.TLS, server.Config.ErrorLog = secure, log.New(io.Discard, "", 0)
	scheme := "http://"
	if secure == nil {
		server.Start()
	} else {
		scheme = "https://"
		server.StartTLS()
	}
	t.Cleanup(func() {
		server.CloseClientConnections() // This ends the requests that hang.
		server.Close()
	})
	r.Proxy = StartProxy(t, server.Listener.Addr().String())
	r.URL = scheme + r.Proxy.Address
	return r
}

// Add registers a schema, which is Avro if it is JSON and otherwise Protobuf, and returns its id.
func (r *Registry) Add(subject, text string, references ...sr.SchemaReference) int {
	r.t.Helper()
	schema := sr.Schema{Schema: text, References: references}
	if !strings.HasPrefix(text, "{") {
		schema.Type = sr.TypeProtobuf
	}
	id, _, err := r.RegisterSchema(subject, schema)
	Check(r.t, err)
	return id
}

// Answer has a handler take the requests whose path holds text, until it is stopped.
func (r *Registry) Answer(text string, handler http.HandlerFunc) (stop func()) {
	var stopped atomic.Bool
	r.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		taken := !stopped.Load() && strings.Contains(request.URL.Path, text)
		if taken {
			handler(w, request)
		}
		return taken
	})
	return func() { stopped.Store(true) }
}

// Reply is a handler that always gives the same answer.
func Reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // The client may hang up.
	}
}

// Refusal is a handler that answers with one of a registry's error codes, whose first digits are its HTTP status.
func Refusal(code int, message string) http.HandlerFunc {
	status := code
	for status >= 1000 {
		status /= 10
	}
	return Reply(status, fmt.Sprintf(`{"error_code":%d,"message":%q}`, code, message))
}

// Hang is a handler that never answers.
func Hang(_ http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body) // Until it is read, the server does not see the client leave.
	<-request.Context().Done()
}

// AvroRecord is an Avro schema whose fields are each given as name:type.
func AvroRecord(name string, fields ...string) string {
	var list []string
	for _, field := range fields {
		fieldName, fieldType, _ := strings.Cut(field, ":")
		list = append(list, fmt.Sprintf(`{"name":%q,"type":%q}`, fieldName, fieldType))
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(list, ","))
}
