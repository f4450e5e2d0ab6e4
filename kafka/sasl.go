package kafka

import (
	"context"
	"errors"
	"strings"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/saslauthenticate"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
)

// Mechanism is a way to authenticate.
type Mechanism string

// The mechanisms.
const (
	Plain       Mechanism = "PLAIN"
	ScramSHA256 Mechanism = "SCRAM-SHA-256"
	ScramSHA512 Mechanism = "SCRAM-SHA-512"
	OAuthBearer Mechanism = "OAUTHBEARER"
	AWSMSKIAM   Mechanism = "AWS_MSK_IAM"
)

// SASLConfig holds the credentials of one mechanism.
type SASLConfig struct {
	Mechanism          Mechanism
	Username, Password Secret

	TokenFile    string
	TokenURL     string
	ClientID     string
	ClientSecret Secret
	Scope        string
	Extensions   []string // name=value

	AWSRegion, AWSRoleARN string
}

// Check reads the secrets' files, and returns what is wrong with them.
func (c *SASLConfig) Check() []error {
	_, usernameErr := c.Username.read("sasl_username_file")
	_, passwordErr := c.Password.read("sasl_password_file")
	_, secretErr := c.ClientSecret.read("sasl_client_secret_file")
	// The token's file is left out: a sidecar may not have written it yet.
	return presentErrors(usernameErr, passwordErr, secretErr)
}

// credentialError is a credential that could not be had, before any broker saw it.
type credentialError struct{ error }

// saslError is a broker's refusal.
type saslError struct {
	code    kafkago.Error
	message string
	offered []string
}

func (e *saslError) Error() string { return e.code.Title() }

// mechanism returns the configured mechanism with current credentials, and the secret among them.
func (d *dialer) mechanism(ctx context.Context) (_ sasl.Mechanism, secret string, err error) {
	cfg := d.cfg.SASL
	if d.tokens != nil {
		token, err := d.tokens.token(ctx)
		return bearer{token, cfg.Extensions}, token, err
	}
	username, usernameErr := cfg.Username.read("sasl_username_file")
	password, passwordErr := cfg.Password.read("sasl_password_file")
	if err := errors.Join(usernameErr, passwordErr); err != nil || cfg.Mechanism == Plain {
		return plain.Mechanism{Username: username, Password: password}, password, err
	}
	mechanism, err := newScramLogin(cfg.Mechanism, username, password)
	return mechanism, password, err
}

func (d *dialer) authenticate(ctx context.Context, c *conn) error {
	if err := c.require(protocol.SaslHandshake, 1, "SASL needs Kafka 1.0 or later."); err != nil {
		return err
	}
	mechanism, secret, err := d.mechanism(ctx)
	if err != nil {
		return credentialError{err}
	}
	if err := offerMechanism(ctx, c, mechanism.Name()); err != nil {
		return err
	}
	began := time.Now()
	lifetime, err := converse(ctx, c, mechanism)
	if refusal, ok := errors.AsType[*saslError](err); ok {
		refusal.message = strings.ReplaceAll(refusal.message, secret, "[secret]")
	}
	if err != nil && d.tokens != nil {
		d.tokens.forget()
	}
	if lifetime > 0 {
		c.renewAt = began.Add(lifetime * 3 / 4) // the rest is for requests still in flight
	}
	return err
}

func offerMechanism(ctx context.Context, c *conn, name string) error {
	response, err := call[*saslhandshake.Response](ctx, c, &saslhandshake.Request{Mechanism: name})
	if err == nil && response.ErrorCode != 0 {
		return &saslError{code: kafkago.Error(response.ErrorCode), offered: response.Mechanisms}
	}
	return err
}

// converse runs the mechanism's exchange, and returns how long the session may last, or 0 for ever.
func converse(ctx context.Context, c *conn, mechanism sasl.Mechanism) (time.Duration, error) {
	session, says, err := mechanism.Start(ctx)
	for err == nil {
		var done bool
		var response *saslauthenticate.Response
		if response, err = call[*saslauthenticate.Response](ctx, c, &saslauthenticate.Request{AuthBytes: says}); err != nil {
			break
		}
		if response.ErrorCode != 0 {
			return 0, &saslError{code: kafkago.Error(response.ErrorCode), message: response.ErrorMessage}
		}
		if done, says, err = session.Next(ctx, response.AuthBytes); err != nil {
			return 0, &saslError{code: kafkago.SASLAuthenticationFailed, message: err.Error()}
		} else if done {
			return time.Duration(min(response.SessionLifetimeMs, 1<<40)) * time.Millisecond, nil
		}
	}
	return 0, err
}

// bearer is SASL OAUTHBEARER (RFC 7628), with Kafka's extensions.
type bearer struct {
	token      string
	extensions []string
}

func (bearer) Name() string { return string(OAuthBearer) }

func (b bearer) Start(context.Context) (sasl.StateMachine, []byte, error) {
	pairs := append([]string{"n,,", "auth=Bearer " + b.token}, b.extensions...)
	return b, []byte(strings.Join(pairs, "\x01") + "\x01\x01"), nil
}

// Next sees an empty challenge on success, and otherwise the reason for refusal.
func (bearer) Next(_ context.Context, challenge []byte) (bool, []byte, error) {
	if len(challenge) > 0 {
		return false, nil, errors.New(string(challenge))
	}
	return true, nil, nil
}
