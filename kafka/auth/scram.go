package auth

import (
	"context"
	"strings"
	"unicode"

	"github.com/xdg-go/scram"
)

// The SCRAM mechanisms (RFC 5802) prove the password without sending it.
const (
	ScramSHA256 Mechanism = "SCRAM-SHA-256"
	ScramSHA512 Mechanism = "SCRAM-SHA-512"
)

// scramUser stands in for kafka-go's SCRAM, which normalises the name and password with SASLprep.
// Kafka does not, so that would turn a password such as 10µs² into one that the broker never stored.
type scramUser struct {
	cfg  *SASLConfig
	hash scram.HashGeneratorFcn
}

func newScramSHA256(cluster Cluster) Authenticator { return scramUser{cluster.SASL, scram.SHA256} }

func newScramSHA512(cluster Cluster) Authenticator { return scramUser{cluster.SASL, scram.SHA512} }

func (s scramUser) Begin(context.Context, string) (Login, error) {
	username, password, err := s.cfg.readUser()
	if err != nil {
		return Login{}, err
	}
	client, err := s.hash.NewClientUnprepped(username, password, "")
	if err != nil {
		return Login{}, err
	}
	conversation := client.NewConversation()
	first, err := conversation.Step("")
	next := func(challenge []byte) ([]byte, bool, error) {
		token, err := conversation.Step(string(challenge))
		return []byte(token), conversation.Done(), err
	}
	return Login{Name: string(s.cfg.Mechanism), Secret: password, First: []byte(first), Next: next}, err
}

func (scramUser) Forget() {}

func (s scramUser) Advice() string {
	name, _ := s.cfg.Username.read("sasl_username_file") // It was read a moment ago, and only advice depends on it.
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return passwordAdvice + " Apache Kafka takes only ASCII in a SCRAM user's name."
	}
	return passwordAdvice
}
