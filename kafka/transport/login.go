package transport

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/saslauthenticate"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"

	"kafka_go/kafka/auth"
)

// credentialError is a credential that could not be had, before any broker saw it.
type credentialError struct{ error }

func (e credentialError) Unwrap() error { return e.error }

// saslError is a broker's refusal.
type saslError struct {
	code       kafkago.Error
	message    string
	offered    []string
	credential string // This describes what was refused, if the mechanism tells.
}

func (e *saslError) Error() string { return e.code.Title() }

func offerMechanism(ctx context.Context, c *Conn, name string) error {
	response, err := Call[*saslhandshake.Response](ctx, c, &saslhandshake.Request{Mechanism: name})
	if err == nil && response.ErrorCode != 0 {
		return &saslError{code: kafkago.Error(response.ErrorCode), offered: response.Mechanisms}
	}
	return err
}

// authenticate logs in, and notes when the session has to be renewed.
func authenticate(ctx context.Context, c *Conn, authenticator auth.Authenticator) error {
	if err := c.require(protocol.SaslHandshake, 1, "SASL needs Kafka 1.0 or later."); err != nil {
		return err
	}
	host, _, _ := net.SplitHostPort(c.address) // It has just been dialled.
	login, err := authenticator.Begin(ctx, host)
	if err != nil {
		return credentialError{err}
	}
	if err := offerMechanism(ctx, c, login.Name); err != nil {
		return err
	}
	began := time.Now()
	lifetime, err := exchangeTokens(ctx, c, login)
	refusal, refused := errors.AsType[*saslError](err)
	if refused {
		refusal.credential = login.Credential
	}
	if refused && login.Secret != "" {
		refusal.message = strings.ReplaceAll(refusal.message, login.Secret, "[secret]")
	}
	if refused || isHangUp(err) { // A slow broker says nothing about the credential, which may be hard to replace.
		authenticator.Forget()
	}
	c.credential = login.Credential
	if lifetime > 0 {
		c.renewAt = began.Add(lifetime * 3 / 4) // The rest is for requests still in flight.
	}
	return err
}

// exchangeTokens runs a login to its end, and returns how long the session may last, or 0 for ever.
func exchangeTokens(ctx context.Context, c *Conn, login auth.Login) (time.Duration, error) {
	token, done := login.First, false
	for {
		response, err := Call[*saslauthenticate.Response](ctx, c, &saslauthenticate.Request{AuthBytes: token})
		if err != nil {
			return 0, err
		}
		if response.ErrorCode != 0 {
			return 0, &saslError{code: kafkago.Error(response.ErrorCode), message: response.ErrorMessage}
		}
		lifetime := time.Duration(min(response.SessionLifetimeMs, 1<<40)) * time.Millisecond
		if done { // The broker has accepted the last token.
			return lifetime, nil
		}
		token, done, err = login.Next(response.AuthBytes)
		if err != nil {
			return 0, &saslError{code: kafkago.SASLAuthenticationFailed, message: err.Error()}
		}
		if done && len(token) == 0 {
			return lifetime, nil
		}
	}
}
