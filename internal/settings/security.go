package settings

import (
	"crypto/tls"
	"slices"
	"time"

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
		{"tls_truststore", "", filePath(&t.TrustStore.Path),
			"The same, as a PKCS#12 or JKS [store](security.md#key-stores-and-trust-stores)."},
		{"tls_truststore_password", "", secret(&t.TrustStore.Password.Value), "For `tls_truststore`."},
		{"tls_truststore_password_file", "", filePath(&t.TrustStore.Password.File),
			"The same, from a file. Every file here is read again for each connection or renewal."},
		{"tls_crl", "", pemSource(&t.CRL), "Revocation lists. A broker's issuer must have a current one among them."},
		{"tls_verify", "full", choice(&t.Verify, is(auth.VerifyFull, "full", "on", "true"),
			is(auth.VerifyCertificate, "certificate"), is(auth.VerifyNone, "none", "off", "false")),
			"`certificate` skips the host name, and needs `tls_ca_cert` or `tls_truststore`."},
		{"tls_server_name", "", shortText(&t.ServerName),
			"The name to ask for and verify. Defaults to each broker's own."},
		{"tls_min_version", "1.2", choice(&t.MinVersion, is[uint16](tls.VersionTLS12, "1.2", "TLSv1.2"),
			is[uint16](tls.VersionTLS13, "1.3", "TLSv1.3")), "The oldest TLS version to accept."},
		{"tls_cipher_suites", "", parsed(&t.CipherSuites, "a list in OpenSSL's syntax", auth.ParseCipherSuites),
			"Narrows the [cipher suites](security.md#cipher-suites-and-revocation) of TLS 1.2."},
		{"tls_curves", "", parsed(&t.Curves, "a list, such as X25519:P-256", auth.ParseCurves),
			"Narrows the groups for key exchange."},
	}
}

func (d declarations) clientCertificateSettings() []setting {
	t := &d.tls
	return []setting{
		{"tls_client_cert", "", pemSource(&t.Cert), "The client certificate, for mutual TLS."},
		{"tls_client_key", "", pemSource(&t.Key), "Its private key."},
		{"tls_client_key_password", "", secret(&t.KeyPassword.Value),
			"For an encrypted key, or one in a JKS store that has a password of its own."},
		{"tls_client_key_password_file", "", filePath(&t.KeyPassword.File), "The same, from a file."},
		{"tls_keystore", "", filePath(&t.KeyStore.Path),
			"The client certificate and its key, as a PKCS#12 or JKS store with one key."},
		{"tls_keystore_password", "", secret(&t.KeyStore.Password.Value), "For `tls_keystore`."},
		{"tls_keystore_password_file", "", filePath(&t.KeyStore.Password.File), "The same, from a file."},
	}
}

func (d declarations) loginSettings() []setting {
	s, k, j := &d.sasl, &d.sasl.Kerberos, &d.sasl.JWT
	return []setting{
		{"sasl_mechanism", "",
			words(&s.Mechanism, auth.Mechanisms()...),
			"Defaults to PLAIN, or to the mechanism that the token, Kerberos or `aws_` settings belong to."},
		{"sasl_username", "", secret(&s.Username.Value), "For PLAIN and SCRAM."},
		{"sasl_username_file", "", filePath(&s.Username.File), "The same, from a file."},
		{"sasl_password", "", secret(&s.Password.Value), "For PLAIN and SCRAM, or for GSSAPI in place of a keytab."},
		{"sasl_password_file", "", filePath(&s.Password.File),
			"The same, from a file. A line break at its end is ignored."},
		{"sasl_kerberos_principal", "", shortText(&k.Principal),
			"[GSSAPI](security.md#kerberos): who logs in. Defaults to the keytab's only principal."},
		{"sasl_kerberos_keytab", "", filePath(&k.Keytab), "GSSAPI: the principal's keys."},
		{"sasl_kerberos_service_name", "kafka", parsed(&k.ServiceName, "a name", parseServiceName),
			"GSSAPI: the part of the brokers' principals before the `/`."},
		{"sasl_kerberos_config", "", filePath(&k.ConfigPath),
			"GSSAPI: defaults to `KRB5_CONFIG` from the environment, and then to `/etc/krb5.conf`."},
		{"sasl_token_file", "", filePath(&s.TokenFile), "OAUTHBEARER: a file that holds the token."},
		{"sasl_token_url", "", parsed(&s.TokenURL, "a URL", parseTokenURL).hidden(withoutUserinfo),
			"OAUTHBEARER: the OIDC token endpoint. It is https, except on loopback."},
		{"sasl_token_ca_cert", "", pemSource(&s.TokenCA),
			"The authorities to trust for `sasl_token_url`. Defaults to the system's and the brokers'."},
		{"sasl_client_id", "", text(&s.ClientID), "For `sasl_token_url`."},
		{"sasl_client_secret", "", secret(&s.ClientSecret.Value), "For `sasl_token_url`."},
		{"sasl_client_secret_file", "", filePath(&s.ClientSecret.File), "The same, from a file."},
		{"sasl_client_assertion_file", "", filePath(&s.ClientAssertionFile),
			"A JWT to send in place of the client secret, such as a [workload identity's](security.md#tokens)."},
		{"sasl_jwt_key", "", pemSource(&j.Key), "For the JWT-bearer grant: the private key that signs the assertion."},
		{"sasl_jwt_key_password", "", secret(&j.KeyPassword.Value), "For an encrypted key."},
		{"sasl_jwt_key_password_file", "", filePath(&j.KeyPassword.File), "The same, from a file."},
		{"sasl_jwt_claims", "", parsed(&j.Claims, "a list of name=value, or JSON", auth.ParseClaims).hidden(never),
			"The assertion's claims. `iss` and `sub` default to `sasl_client_id`, and `aud` to `sasl_token_url`."},
		{"sasl_jwt_template_file", "", filePath(&j.TemplateFile),
			"JSON with a `header`, for a `kid` say, and a `payload` with more claims."},
		{"sasl_jwt_lifetime", "5m", duration(&j.Lifetime, time.Second), "How far ahead the assertion's `exp` is."},
		{"sasl_jwt_not_before", "1m", duration(&j.NotBefore, 0), "How far back its `nbf` is."},
		{"sasl_jwt_file", "", filePath(&j.File), "For the JWT-bearer grant: an assertion that is signed already."},
		{"sasl_scope", "", text(&s.Scope), "For `sasl_token_url`: scopes, separated by spaces."},
		{"sasl_extensions", "", parsed(&s.Extensions, "a list of name=value", parseExtensions).hidden(never),
			"OAUTHBEARER extensions, such as Confluent's `logicalCluster`."},
		{"aws_region", "", text(&s.AWSRegion),
			"AWS_MSK_IAM. Defaults to the region in the broker's name, then to AWS's own configuration."},
		{"aws_role_arn", "", text(&s.AWSRoleARN),
			"AWS_MSK_IAM: a role to assume, using the standard credential chain."},
	}
}
