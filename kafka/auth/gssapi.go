package auth

import (
	"context"
	"strings"

	"kafka_go/kafka/auth/kerberos"
)

// GSSAPI presents a Kerberos ticket (RFC 4752).
const GSSAPI Mechanism = "GSSAPI"

// KerberosConfig holds the settings of GSSAPI. Without a keytab, SASLConfig's password is used.
type KerberosConfig struct {
	Principal, Keytab, ServiceName, ConfigPath string
}

type gssapi struct{ *kerberos.Client }

func newGSSAPI(cluster Cluster) Authenticator {
	return gssapi{kerberos.NewClient(cluster.SASL.kerberosSettings())}
}

func (c *SASLConfig) kerberosSettings() kerberos.Settings {
	k := c.Kerberos
	readSecret := func() (secret kerberos.Secret, err error) {
		if k.Keytab == "" {
			secret.Password, err = c.Password.read("sasl_password_file")
		} else {
			secret.Keytab, err = readBinaryCredential("sasl_kerberos_keytab", strings.TrimPrefix(k.Keytab, "FILE:"))
		}
		return secret, err
	}
	return kerberos.Settings{
		Principal: k.Principal, ServiceName: k.ServiceName, ConfigPath: k.ConfigPath, ReadSecret: readSecret,
	}
}

func (g gssapi) Begin(ctx context.Context, host string) (Login, error) {
	handshake, err := g.Client.Begin(ctx, host)
	if err != nil {
		return Login{}, err
	}
	return Login{Name: string(GSSAPI), Credential: handshake.Ticket, First: handshake.First, Next: handshake.Next}, nil
}

func (gssapi) Advice() string {
	return "Check that the broker runs as that service principal (see sasl_kerberos_service_name, and its name in " +
		"brokers), that its keytab is current, that its clock is right, and that its " +
		"sasl.kerberos.principal.to.local.rules cover ours."
}
