package auth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// JWTBearerGrant is the grant_type of RFC 7523.
const JWTBearerGrant = "urn:ietf:params:oauth:grant-type:jwt-bearer"

const clientAssertionType = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"

// grant returns the request for a token, with the credentials as they are now.
func (c *SASLConfig) grant() (*clientcredentials.Config, error) {
	secret, err := c.ClientSecret.read("sasl_client_secret_file")
	form := url.Values{}
	grant := &clientcredentials.Config{
		ClientID: c.ClientID, ClientSecret: secret, TokenURL: c.TokenURL, Scopes: strings.Fields(c.Scope),
		EndpointParams: form,
	}
	if secret == "" {
		grant.AuthStyle = oauth2.AuthStyleInParams // Otherwise, an empty password is tried first.
	}
	var assertion string
	if err == nil && c.ClientAssertionFile != "" {
		assertion, err = readToken("sasl_client_assertion_file", c.ClientAssertionFile)
		form.Set("client_assertion_type", clientAssertionType)
		form.Set("client_assertion", assertion)
	}
	if err == nil && c.JWT.isSet() {
		assertion, err = c.assertion()
		form.Set("grant_type", JWTBearerGrant)
		form.Set("assertion", assertion)
	}
	return grant, err
}

// requestToken asks the token endpoint.
func (c *SASLConfig) requestToken(ctx context.Context, client *http.Client) (*oauth2.Token, error) {
	grant, err := c.grant()
	if err != nil {
		return nil, err
	}
	reader := &idTokenReader{next: client.Transport}
	client.Transport = reader
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	// Google answers this grant with an ID token for a broker to verify. librdkafka takes that too.
	if c.JWT.isSet() && reader.idToken != "" && (err != nil || jwtExpiry(token.AccessToken).IsZero()) {
		return &oauth2.Token{AccessToken: reader.idToken}, nil
	}
	if err != nil {
		return nil, c.explainTokenError(err)
	}
	return token, nil
}

// idTokenReader notes the ID token of a response, which oauth2 discards if there is no access token beside it.
type idTokenReader struct {
	next    http.RoundTripper
	idToken string
}

func (r *idTokenReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	const maxResponse = 1 << 20 // This is oauth2's own limit.
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	if err := cmp.Or(err, response.Body.Close()); err != nil {
		return nil, err
	}
	r.idToken, response.Body = jsonCodec.Get(body, "id_token").ToString(), io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// explainTokenError quotes neither the URL nor the response's body, since either may hold a secret.
func (c *SASLConfig) explainTokenError(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := refusal.Response.Status
		if code := refusal.ErrorCode; code != "" && strings.Trim(code, "abcdefghijklmnopqrstuvwxyz_") == "" {
			status += ", " + code
		}
		return fmt.Errorf("sasl_token_url refused to give a token (%s); check %s and sasl_scope", status, c.suspects())
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("sasl_token_url cannot be reached: %w", request.Err)
	}
	return errors.New("sasl_token_url did not answer with an access token; check that it is the token endpoint")
}

// suspects lists what a refusal by the token endpoint may be due to.
func (c *SASLConfig) suspects() string {
	switch {
	case c.JWT.File != "":
		return "the issuer, audience and expiry of the JWT in sasl_jwt_file,"
	case c.JWT.Key != "":
		return "sasl_jwt_key, sasl_jwt_claims, this host's clock"
	case c.ClientAssertionFile != "":
		return "the issuer, audience and expiry of the JWT in sasl_client_assertion_file, sasl_client_id"
	}
	return "sasl_client_id, sasl_client_secret"
}
