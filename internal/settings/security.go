package settings

import (
	"crypto/tls"
	"slices"

	"kafka_go/kafka/auth"
)

// securitySettings has three parts. Two of them are credentials, and a new setting belongs in one of the three:
//
//	loginSettings              credentials that SASL sends or proves: every sasl_ and aws_ key
//	clientCertificateSettings  credentials that TLS proves: every tls_client_ and tls_keystore key
//	protectionSettings         no credentials, but how well the connection is protected and whom it trusts
func (d declarations) securitySettings() []setting {
	return slices.Concat(d.protectionSettings(), d.clientCertificateSettings(), d.loginSettings())
}

func (d declarations) protectionSettings() []setting {
	t := &d.tls
	return []setting{
		{"security_protocol", "", words(&d.protocol, plaintext, ssl, saslPlaintext, saslSSL),
			"Inferred if unset: `tls://`, any `tls_` setting and any credential each imply TLS."},
		{"tls_ca_cert", "", pemSource(&t.CA),
			"The authorities to trust in place of the system's. A directory works too."},
		{"tls_verify", "full", choice(&t.Verify, is(auth.VerifyFull, "full", "on", "true"),
			is(auth.VerifyCertificate, "certificate"), is(auth.VerifyNone, "none", "off", "false")),
			"`certificate` skips the host name, and needs `tls_ca_cert`."},
		{"tls_server_name", "", shortText(&t.ServerName),
			"The name to ask for and verify. Defaults to each broker's own."},
		{"tls_min_version", "1.2", choice(&t.MinVersion, is[uint16](tls.VersionTLS12, "1.2", "TLSv1.2"),
			is[uint16](tls.VersionTLS13, "1.3", "TLSv1.3")), "The oldest TLS version to accept."},
	}
}

func (d declarations) clientCertificateSettings() []setting {
	t := &d.tls
	return []setting{
		{"tls_client_cert", "", pemSource(&t.Cert), "The client certificate, for mutual TLS."},
		{"tls_client_key", "", pemSource(&t.Key), "Its private key."},
		{"tls_client_key_password", "", secret(&t.KeyPassword.Value), "For an encrypted key."},
		{"tls_client_key_password_file", "", filePath(&t.KeyPassword.File), "The same, from a file."},
	}
}

func (d declarations) loginSettings() []setting {
	s := &d.sasl
	return []setting{
		{"sasl_mechanism", "",
			words(&s.Mechanism, auth.Mechanisms()...),
			"Defaults to PLAIN, or to the mechanism that the token or `aws_` settings belong to."},
		{"sasl_username", "", secret(&s.Username.Value), "For PLAIN and SCRAM."},
		{"sasl_username_file", "", filePath(&s.Username.File),
			"The same, from a file. Every file here is read again for each connection."},
		{"sasl_password", "", secret(&s.Password.Value), "For PLAIN and SCRAM."},
		{"sasl_password_file", "", filePath(&s.Password.File),
			"The same, from a file. A line break at its end is ignored."},
		{"sasl_token_file", "", filePath(&s.TokenFile), "OAUTHBEARER: a file that holds the token."},
		{"sasl_token_url", "", parsed(&s.TokenURL, "a URL", parseTokenURL).hidden(withoutUserinfo),
			"OAUTHBEARER: the OIDC token endpoint. It is https, except on loopback."},
		{"sasl_client_id", "", text(&s.ClientID), "For `sasl_token_url`."},
		{"sasl_client_secret", "", secret(&s.ClientSecret.Value), "For `sasl_token_url`."},
		{"sasl_client_secret_file", "", filePath(&s.ClientSecret.File), "The same, from a file."},
		{"sasl_scope", "", text(&s.Scope), "For `sasl_token_url`: scopes, separated by spaces."},
		{"sasl_extensions", "", parsed(&s.Extensions, "a list of name=value", parseExtensions).hidden(never),
			"OAUTHBEARER extensions, such as Confluent's `logicalCluster`."},
		{"aws_region", "", text(&s.AWSRegion),
			"AWS_MSK_IAM. Defaults to the region in the broker's name, then to AWS's own configuration."},
		{"aws_role_arn", "", text(&s.AWSRoleARN),
			"AWS_MSK_IAM: a role to assume, using the standard credential chain."},
	}
}
