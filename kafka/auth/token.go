package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// tokenSource supplies OAUTHBEARER tokens. It is safe for concurrent use.
type tokenSource interface {
	token(ctx context.Context) (string, error)
	// forget drops anything cached, after a broker refused it.
	forget()
}

type fileTokens string

func (path fileTokens) token(context.Context) (string, error) {
	return readToken("sasl_token_file", string(path))
}

// readToken reads a file that something else keeps current. key names its setting.
func readToken(key, path string) (string, error) {
	token, err := Secret{File: path}.read(key)
	return strings.TrimSpace(token), err
}

func (fileTokens) forget() {}

// oidcTokens gets them from a token endpoint.
type oidcTokens struct {
	cfg Cluster

	mu      sync.Mutex
	cached  string
	renewAt time.Time
}

func (o *oidcTokens) token(ctx context.Context) (string, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Now().Before(o.renewAt) {
		return o.cached, nil
	}
	client, err := o.httpClient()
	if err != nil {
		return "", err
	}
	token, err := o.cfg.SASL.requestToken(ctx, client)
	if err != nil {
		return "", err
	}
	// A session lasts no longer than its token, so an old token would make for a short one.
	expiry := cmp.Or(token.Expiry, jwtExpiry(token.AccessToken))
	o.cached, o.renewAt = token.AccessToken, time.Now().Add(time.Until(expiry)/2)
	return o.cached, nil
}

// jwtExpiry returns zero for a token that is not a JWT with an expiry. It is for the broker to verify the token.
func jwtExpiry(token string) time.Time {
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err != nil || claims.ExpiresAt == nil {
		return time.Time{}
	}
	return claims.ExpiresAt.Time
}

func (o *oidcTokens) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.renewAt = time.Time{}
}

// roots returns sasl_token_ca_cert, or else the system's authorities and the brokers'.
func (o *oidcTokens) roots() (*x509.CertPool, error) {
	if o.cfg.SASL.TokenCA != "" {
		return o.cfg.SASL.tokenRoots()
	}
	roots, err := x509.SystemCertPool()
	if err == nil && o.cfg.TLS != nil {
		roots, err = o.cfg.TLS.roots(roots)
	}
	return roots, err
}

func (c *SASLConfig) tokenRoots() (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	return roots, addAuthorities(roots, "sasl_token_ca_cert", c.TokenCA)
}

// httpClient verifies the endpoint whatever tls_verify says, and follows no redirect: either would let the secret
// go somewhere else.
func (o *oidcTokens) httpClient() (*http.Client, error) {
	roots, err := o.roots()
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots},
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, err
}
