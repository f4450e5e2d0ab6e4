package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// tokenSource supplies OAUTHBEARER tokens. It is safe for concurrent use.
type tokenSource interface {
	token(ctx context.Context) (string, error)
	// forget drops anything cached, after a broker refused it.
	forget()
}

type fileTokens string

func (path fileTokens) token(context.Context) (string, error) {
	token, err := Secret{File: string(path)}.read("sasl_token_file")
	return strings.TrimSpace(token), err
}

func (fileTokens) forget() {}

// oidcTokens uses the client credentials grant.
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
	s := o.cfg.SASL
	secret, err := s.ClientSecret.read("sasl_client_secret_file")
	if err != nil {
		return "", err
	}
	client, err := o.httpClient()
	if err != nil {
		return "", err
	}
	grant := clientcredentials.Config{
		ClientID: s.ClientID, ClientSecret: secret, TokenURL: s.TokenURL, Scopes: strings.Fields(s.Scope),
	}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err != nil {
		return "", explainTokenError(err)
	}
	// A session lasts no longer than its token, so an old token would make for a short one.
	o.cached, o.renewAt = token.AccessToken, time.Now().Add(time.Until(token.Expiry)/2)
	return o.cached, nil
}

func (o *oidcTokens) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.renewAt = time.Time{}
}

// httpClient trusts the system's roots and tls_ca_cert, whatever tls_verify says, and follows
// no redirect: either would let the secret go somewhere else.
func (o *oidcTokens) httpClient() (*http.Client, error) {
	roots, err := x509.SystemCertPool()
	if err == nil && o.cfg.TLS != nil {
		roots, err = o.cfg.TLS.roots(roots)
	}
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots},
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, err
}

// explainTokenError quotes neither the URL nor the response's body, since either may hold a secret.
func explainTokenError(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := refusal.Response.Status
		if code := refusal.ErrorCode; code != "" && strings.Trim(code, "abcdefghijklmnopqrstuvwxyz_") == "" {
			status += ", " + code
		}
		return fmt.Errorf("sasl_token_url refused to give a token (%s); "+
			"check sasl_client_id, sasl_client_secret and sasl_scope", status)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("sasl_token_url cannot be reached: %w", request.Err)
	}
	return errors.New("sasl_token_url did not answer with an access token; check that it is the token endpoint")
}
