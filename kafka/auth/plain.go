package auth

import "context"

// Plain sends the password as it is (RFC 4616).
const Plain Mechanism = "PLAIN"

type plain struct{ cfg *SASLConfig }

func newPlain(cluster Cluster) Authenticator { return plain{cluster.SASL} }

func (p plain) Begin(context.Context, string) (Login, error) {
	username, password, err := p.cfg.readUser()
	return Login{
		Name: string(Plain), Secret: password, First: []byte("\x00" + username + "\x00" + password),
		Next: func([]byte) ([]byte, bool, error) { return nil, true, nil },
	}, err
}

func (plain) Forget() {}

func (plain) Advice() string { return passwordAdvice }
