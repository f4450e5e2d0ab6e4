package auth

import (
	"slices"
	"testing"
)

// AddMechanism adds a line to the table until the test ends.
func AddMechanism(t *testing.T, name Mechanism, authenticator Authenticator) {
	before := mechanisms
	t.Cleanup(func() { mechanisms = before })
	line := mechanismEntry{name, func(Cluster) Authenticator { return authenticator }}
	mechanisms = append(slices.Clone(before), line)
}
