// Package auth holds the credentials for a cluster: TLS certificates and keys, and the SASL mechanisms.
// It never talks to a broker. Credentials are read anew for each connection, so a rotated one takes effect by itself.
package auth

import (
	"context"
	"errors"
	"slices"
)

// Mechanism is a value of sasl_mechanism.
type Mechanism string

// mechanisms lists every SASL mechanism, in the order that the settings page shows them.
var mechanisms = []mechanismEntry{
	{Plain, newPlain},
	{ScramSHA256, newScramSHA256},
	{ScramSHA512, newScramSHA512},
	{OAuthBearer, newOAuthBearer},
	{AWSMSKIAM, newMSKIAM},
	{GSSAPI, newGSSAPI},
}

type mechanismEntry struct {
	name             Mechanism
	newAuthenticator func(Cluster) Authenticator
}

// Mechanisms returns the names of all the mechanisms.
func Mechanisms() []Mechanism {
	names := make([]Mechanism, len(mechanisms))
	for i, entry := range mechanisms {
		names[i] = entry.name
	}
	return names
}

// Cluster is what a mechanism may know of the cluster that it logs in to.
type Cluster struct {
	Brokers []string   // These are the bootstrap addresses.
	TLS     *TLSConfig // It is nil for plaintext.
	SASL    *SASLConfig
}

// NewAuthenticator returns the cluster's mechanism, which must be one of Mechanisms.
func NewAuthenticator(cluster Cluster) Authenticator {
	at := slices.Index(Mechanisms(), cluster.SASL.Mechanism)
	return mechanisms[at].newAuthenticator(cluster)
}

// Authenticator is one mechanism, with whatever it caches between connections. It is safe for concurrent use.
type Authenticator interface {
	// Begin prepares a login to the broker on host, with the credentials as they are now.
	Begin(ctx context.Context, host string) (Login, error)
	// Forget drops any cached credential, after a login failed.
	Forget()
	// Advice tells the user what to check when a broker refuses the login.
	Advice() string
}

// Login is the client's side of one SASL exchange.
type Login struct {
	Name   string // This is the mechanism's name in the SASL handshake.
	Secret string // It is blanked out of whatever the broker says.
	First  []byte // This is the client's first token.

	// Credential describes a ticket that was got for this login. It is no secret.
	Credential string

	// Next answers the broker's challenge. If it is done and still returns a token, that is sent as the last one.
	Next func(challenge []byte) (token []byte, done bool, err error)
}

// SASLConfig holds the credentials of one mechanism.
type SASLConfig struct {
	Mechanism          Mechanism
	Username, Password Secret

	TokenFile    string
	TokenURL     string
	ClientID     string
	ClientSecret Secret
	Scope        string
	Extensions   []string // Each has the form name=value.

	TokenCA             string // It is a path or inline PEM.
	ClientAssertionFile string
	JWT                 JWTConfig

	Kerberos KerberosConfig

	AWSRegion, AWSRoleARN string
}

// Check reads the secrets' files, and returns what is wrong with them.
func (c *SASLConfig) Check() []error {
	_, usernameErr := c.Username.read("sasl_username_file")
	_, passwordErr := c.Password.read("sasl_password_file")
	_, secretErr := c.ClientSecret.read("sasl_client_secret_file")
	_, caErr := c.tokenRoots()
	var keyErr error
	switch {
	case c.JWT.Key != "":
		_, keyErr = c.assertion()
	case c.Mechanism == GSSAPI && passwordErr == nil:
		keyErr = c.kerberosSettings().Check()
	}
	// The files of tokens and assertions are left out: a sidecar may not have written them yet.
	return presentErrors(usernameErr, passwordErr, secretErr, caErr, keyErr)
}

const passwordAdvice = "Check sasl_username and sasl_password."

func (c *SASLConfig) readUser() (username, password string, err error) {
	username, usernameErr := c.Username.read("sasl_username_file")
	password, passwordErr := c.Password.read("sasl_password_file")
	return username, password, errors.Join(usernameErr, passwordErr)
}
