package registry

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"kafka_go/internal/textfile"
	"kafka_go/kafka/auth"
)

// maxAnswer is four times the largest schema that Confluent's registry stores by default.
const maxAnswer = 4 << 20

// Access says how to reach a registry.
type Access struct {
	// URLs all lead to the same registry. internal/settings sees to it that credentials go only where they are safe.
	URLs                  []string
	User, Password, Token auth.Secret
	TLS                   auth.TLSConfig
	Timeout               time.Duration // It limits one request to one URL.
}

// Check reads the credentials and certificates, and returns what is wrong with them.
func (a *Access) Check() (errs []error) {
	if err := a.authorize(&http.Request{Header: http.Header{}}); err != nil {
		errs = append(errs, err)
	}
	for _, err := range a.TLS.Check() {
		errs = append(errs, tlsSettingError(err))
	}
	return errs
}

// credentialError is a credential or certificate that cannot be read.
type credentialError struct{ error }

// tlsSettingError renames the brokers' TLS settings in an error to the registry's.
func tlsSettingError(err error) error {
	return credentialError{errors.New(strings.ReplaceAll(err.Error(), "tls_c", "schema_registry_tls_c"))}
}

func readSecret(key string, secret auth.Secret) (string, error) {
	if secret.File == "" {
		return secret.Value, nil
	}
	file, err := textfile.OpenSecret(secret.File)
	if err != nil {
		return "", credentialError{fmt.Errorf("%s_file: %w", key, err)}
	}
	return file.Text(), nil
}

func (a *Access) authorize(request *http.Request) error {
	user, userErr := readSecret("schema_registry_http_user", a.User)
	password, passwordErr := readSecret("schema_registry_http_passwd", a.Password)
	token, tokenErr := readSecret("schema_registry_bearer_token", a.Token)
	if user != "" {
		request.SetBasicAuth(user, password)
	} else if token != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	}
	return cmp.Or(userErr, passwordErr, tokenErr)
}

// httpClient follows no redirect, which could take the credentials somewhere else.
func (a *Access) httpClient() *http.Client {
	return &http.Client{
		Transport:     roundTripper{a},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// roundTripper gives each request a connection of its own. Requests are rare, and so each gets the credentials and
// certificates that the files hold now.
type roundTripper struct{ *Access }

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if err := r.authorize(request); err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10,
	}
	if request.URL.Scheme == "https" {
		var err error
		transport.TLSClientConfig, err = r.TLS.Load(net.JoinHostPort(request.URL.Hostname(), "443"), new(bool))
		if err != nil {
			return nil, tlsSettingError(err)
		}
	}
	response, err := transport.RoundTrip(request)
	if err == nil {
		response.Body = limitBody(response.Body)
	}
	return response, err
}

// limitBody makes a read past maxAnswer fail with *http.MaxBytesError. The limit is on the decompressed bytes.
func limitBody(body io.ReadCloser) io.ReadCloser { return http.MaxBytesReader(nil, body, maxAnswer) }
