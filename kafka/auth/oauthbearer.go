package auth

import (
	"context"
	"errors"
	"strings"
)

// OAuthBearer sends a token (RFC 7628), with Kafka's extensions.
const OAuthBearer Mechanism = "OAUTHBEARER"

type bearer struct {
	tokens     tokenSource
	extensions []string
	advice     string
}

func newOAuthBearer(cluster Cluster) Authenticator {
	var tokens tokenSource = &oidcTokens{cfg: cluster}
	if cluster.SASL.TokenFile != "" {
		tokens = fileTokens(cluster.SASL.TokenFile)
	}
	return bearer{tokens, cluster.SASL.Extensions, "Check that the broker accepts the token's issuer, audience " +
		"and expiry; see sasl_token_file, or sasl_scope and sasl_extensions."}
}

func (b bearer) Begin(ctx context.Context, _ string) (Login, error) {
	token, err := b.tokens.token(ctx)
	pairs := append([]string{"n,,", "auth=Bearer " + token}, b.extensions...)
	first := []byte(strings.Join(pairs, "\x01") + "\x01\x01")
	return Login{Name: string(OAuthBearer), Secret: token, First: first, Next: readBearerVerdict}, err
}

// readBearerVerdict sees an empty challenge on success, and otherwise the reason for refusal.
func readBearerVerdict(challenge []byte) (token []byte, done bool, err error) {
	if len(challenge) > 0 {
		return nil, false, errors.New(string(challenge))
	}
	return nil, true, nil
}

func (b bearer) Forget() { b.tokens.forget() }

func (b bearer) Advice() string { return b.advice }
