package auth_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/kafka"
	"kafka_go/kafka/auth"
	"kafka_go/kafka/check"
	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/transport"
	"kafka_go/test/rig"
)

// hostBound works as Kerberos does: its first token names the broker, and it ends with a token of its own.
type hostBound struct{ lastToken string }

func (h hostBound) Begin(_ context.Context, host string) (auth.Login, error) {
	next := func(challenge []byte) ([]byte, bool, error) {
		return fmt.Appendf(nil, "%s to %s", h.lastToken, challenge), true, nil
	}
	return auth.Login{Name: "HOST-BOUND", First: []byte("kafka/" + host), Next: next}, nil
}

func (hostBound) Forget() {}

func (hostBound) Advice() string { return "Check the ticket." }

// startBroker returns a broker that challenges every token, but refuses one that starts with "bad".
func startBroker(t *testing.T) (address string, tokens <-chan string) {
	cluster, heard := rig.StartFake(t, 1), make(chan string, 16)
	cluster.Fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.Fake.KeepControl()
		switch r := request.(type) {
		case *kmsg.SASLHandshakeRequest:
			return r.ResponseKind(), nil, r.Mechanism == "HOST-BOUND"
		case *kmsg.SASLAuthenticateRequest:
			heard <- string(r.SASLAuthBytes)
			response := &kmsg.SASLAuthenticateResponse{Version: r.Version, SASLAuthBytes: []byte("challenge")}
			if bytes.HasPrefix(r.SASLAuthBytes, []byte("bad")) {
				response.ErrorCode, response.ErrorMessage = int16(kafkago.SASLAuthenticationFailed), new("no")
			}
			return response, nil, true
		default:
			return nil, nil, false
		}
	})
	return cluster.Brokers(), heard
}

// lastStep checks a broker with a mechanism of the test's own, and returns the step that the check ended on.
func lastStep(t *testing.T, address string, authenticator auth.Authenticator) check.Step {
	auth.AddMechanism(t, "TEST", authenticator)
	access := transport.Access{
		Brokers: []string{address}, DialTimeout: time.Minute, SASL: &auth.SASLConfig{Mechanism: "TEST"},
	}
	steps := check.Run(t.Context(), kafka.Config{Access: access}, nil)
	return steps[len(steps)-1]
}

func TestMechanismKnowsTheHostAndSendsALastToken(t *testing.T) {
	for lastToken, want := range map[string]string{
		"good": "ok metadata",
		"bad":  `fail sasl TEST authentication failed (the broker says "no"). Check the ticket.`,
	} {
		t.Run(lastToken, func(t *testing.T) {
			address, tokens := startBroker(t)
			step := lastStep(t, address, hostBound{lastToken})
			if got := fmt.Sprintf("%s %s %s", step.Status, step.Name, step.Detail); !strings.HasPrefix(got, want) {
				t.Errorf("\n got %s\nwant %s", got, want)
			}
			var heard []string
			for range len(tokens) {
				heard = append(heard, <-tokens)
			}
			if want := []string{"kafka/127.0.0.1", lastToken + " to challenge"}; !slices.Equal(heard, want) {
				t.Errorf("the broker got %q, want %q", heard, want)
			}
		})
	}
}

type panicking struct{ hostBound }

func (panicking) Begin(context.Context, string) (auth.Login, error) { panic("oops") }

func TestPanicWhileConnectingFailsTheCheck(t *testing.T) {
	address, _ := startBroker(t)
	want := check.Step{
		Status: check.Failed, Name: "connect", Subject: address, Cause: diagnosis.CauseOther,
		Detail: "an internal error interrupted connecting: oops. Please report it.",
	}
	if got := lastStep(t, address, panicking{}); got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}
