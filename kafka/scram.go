package kafka

import (
	"context"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/xdg-go/scram"
)

// scramLogin is one SCRAM exchange (RFC 5802). kafka-go's own normalises the name and password with SASLprep.
// Kafka does not, so that one would turn a password such as 10µs² into one that the broker never stored.
type scramLogin struct {
	mechanism    Mechanism
	conversation *scram.ClientConversation
}

func newScramLogin(mechanism Mechanism, username, password string) (sasl.Mechanism, error) {
	hash := scram.SHA256
	if mechanism == ScramSHA512 {
		hash = scram.SHA512
	}
	client, err := hash.NewClientUnprepped(username, password, "")
	if err != nil {
		return nil, err
	}
	return scramLogin{mechanism, client.NewConversation()}, nil
}

func (s scramLogin) Name() string { return string(s.mechanism) }

func (s scramLogin) Start(context.Context) (sasl.StateMachine, []byte, error) {
	first, err := s.conversation.Step("")
	return s, []byte(first), err
}

func (s scramLogin) Next(_ context.Context, challenge []byte) (done bool, response []byte, err error) {
	next, err := s.conversation.Step(string(challenge))
	return s.conversation.Done(), []byte(next), err
}
