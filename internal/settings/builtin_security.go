package settings

import (
	"regexp"
	"slices"
	"strings"

	"kafka_go/kafka/auth"
)

// securityProperties are librdkafka's properties for TLS and SASL.
func securityProperties() []property {
	const assertion = "sasl.oauthbearer.assertion."
	return []property{
		carried("security.protocol", "security_protocol", nil),
		carried("ssl.ca.location ssl.ca.pem", "tls_ca_cert", mapping("probe", "")),
		carried("ssl.crl.location", "tls_crl", nil),
		carried("ssl.certificate.location ssl.certificate.pem", "tls_client_cert", nil),
		carried("ssl.key.location ssl.key.pem", "tls_client_key", nil),
		carried("ssl.key.password", "tls_client_key_password", nil),
		carried("ssl.keystore.location", "tls_keystore", nil),
		carried("ssl.keystore.password", "tls_keystore_password", nil),
		carried("enable.ssl.certificate.verification", "tls_verify", whenOff("none")),
		carried("ssl.endpoint.identification.algorithm", "tls_verify", hostNameCheck),
		carried("ssl.cipher.suites", "tls_cipher_suites", nil),
		carried("ssl.curves.list", "tls_curves", nil),

		carried("sasl.mechanism sasl.mechanisms", "sasl_mechanism", nil),
		carried("sasl.username", "sasl_username", nil),
		carried("sasl.password", "sasl_password", nil),
		carried("sasl.kerberos.principal", "sasl_kerberos_principal", nil),
		carried("sasl.kerberos.keytab", "sasl_kerberos_keytab", nil),
		carried("sasl.kerberos.service.name", "sasl_kerberos_service_name", nil),
		carried("sasl.oauthbearer.token.endpoint.url", "sasl_token_url", nil),
		carried("https.ca.location https.ca.pem", "sasl_token_ca_cert", mapping("probe", "")),
		carried("sasl.oauthbearer.client.id sasl.oauthbearer.client.credentials.client.id", "sasl_client_id", nil),
		carried("sasl.oauthbearer.client.secret sasl.oauthbearer.client.credentials.client.secret",
			"sasl_client_secret", nil),
		carried("sasl.oauthbearer.scope", "sasl_scope", nil),
		carried("sasl.oauthbearer.extensions", "sasl_extensions", nil),
		carried(assertion+"file", "sasl_jwt_file", nil),
		carried(assertion+"private.key.file "+assertion+"private.key.pem", "sasl_jwt_key", nil),
		carried(assertion+"private.key.passphrase", "sasl_jwt_key_password", nil),
		carried(assertion+"claim.iss "+assertion+"claim.sub "+assertion+"claim.aud", "sasl_jwt_claims", addClaim),
		carried(assertion+"claim.exp.seconds", "sasl_jwt_lifetime", nil),
		carried(assertion+"claim.nbf.seconds", "sasl_jwt_not_before", nil),
		carried(assertion+"jwt.template.file", "sasl_jwt_template_file", nil),

		refused("sasl.oauthbearer.method", "there is no other method", "oidc", "default"),
		refused(grantProperty, "there is no other grant", "client_credentials", auth.JWTBearerGrant),
		refused(assertion+"algorithm", "the algorithm follows from the key", "RS256", "ES256"),
		refused("sasl.oauthbearer.metadata.authentication.type",
			"a cloud's metadata service is not asked; set sasl_client_assertion_file or sasl_token_file", "none"),
		refused("enable.sasl.oauthbearer.unsecure.jwt", "no unsigned token is made; put one in sasl_token_file",
			"false"),
		refused("ssl.providers", "OpenSSL's providers cannot be loaded, and old key stores open without them",
			"default", "legacy", "default,legacy", "legacy,default"),
		refused("ssl.sigalgs.list ssl.engine.location ssl.engine.id",
			"it configures OpenSSL, which this plugin does not use; remove it if Go's TLS defaults will do"),

		ignored(kinitProperty, "no command is run; a keytab or principal that it spells out is used"),
		ignored("sasl.kerberos.min.time.before.relogin", "tickets are renewed as they are needed"),
		{
			names: []string{assertion + "claim.jti.include"}, harmless: []string{"true"},
			note: "every assertion has a jti",
		},
	}
}

const (
	grantProperty = "sasl.oauthbearer.grant.type"
	kinitProperty = "sasl.kerberos.kinit.cmd"
)

func hostNameCheck(e *entries, key, value string) string {
	switch {
	case strings.EqualFold(value, "https") || e.given("tls_verify"):
		return ""
	case strings.EqualFold(value, "none"):
		return "certificate"
	default:
		e.reject(key, "want https or none")
		return ""
	}
}

// addClaim adds the claim that a property's name ends with to those that are there already.
func addClaim(e *entries, key, value string) string {
	claims, err := auth.ParseClaims(e.values["sasl_jwt_claims"])
	if err != nil {
		return "" // The setting itself is rejected when it is parsed.
	}
	claims.Set(key[strings.LastIndexByte(key, '.')+1:], value)
	delete(e.values, "sasl_jwt_claims")
	return claims.String()
}

// translateSecurity follows librdkafka, which ignores the properties that its protocol, mechanism and grant do not
// call for. Sections often have some left over.
func (t translator) translateSecurity() {
	protocol := strings.ToUpper(t.values["security_protocol"])
	usesSASL := strings.HasPrefix(protocol, "SASL_")
	for _, s := range t.declared.securitySettings() {
		if strings.HasPrefix(s.key, "tls_") && !strings.HasSuffix(protocol, ssl) ||
			strings.HasPrefix(s.key, "sasl_") && !usesSASL {
			t.dropUnused(propertyPrefix+"security.protocol does not call for it", s.key)
		}
	}
	if t.given("tls_keystore") {
		t.dropUnused("the key store takes its place", "tls_client_cert", "tls_client_key")
	} else {
		t.dropUnused("there is no key store", "tls_keystore_password")
	}
	if !t.given("tls_client_key", "tls_keystore") {
		t.dropUnused("there is no key", "tls_client_key_password")
	}
	if usesSASL {
		t.translateLogin()
	}
}

func (t translator) translateLogin() {
	isAssumed := !t.given("sasl_mechanism") && t.origins["security_protocol"] != ""
	if isAssumed {
		t.assume("sasl_mechanism", string(auth.GSSAPI))
	}
	mechanism := auth.Mechanism(strings.ToUpper(t.values["sasl_mechanism"]))
	if !slices.Contains(auth.Mechanisms(), mechanism) {
		return
	}
	t.dropUnused(string(mechanism)+" does not use it", foreignKeys(mechanism)...)
	switch grant := t.values[propertyPrefix+grantProperty]; {
	case mechanism == auth.GSSAPI:
		t.dropUnused("GSSAPI does not use it", passwordKeys...)
		t.translateKinit()
		if isAssumed && !t.given("sasl_kerberos_keytab") && !t.given(passwordKeys...) {
			t.reject(propertyPrefix+"sasl.mechanism", "unset, it means GSSAPI; set it if another one is meant")
		}
	case mechanism != auth.OAuthBearer:
	case strings.EqualFold(grant, auth.JWTBearerGrant):
		t.dropUnused("the JWT-bearer grant does not use it", clientKeys...)
		if !t.given("sasl_jwt_key", "sasl_jwt_file") {
			t.reject(propertyPrefix+grantProperty, "this grant needs an assertion's private key or file")
		}
	default:
		t.dropUnused(propertyPrefix+grantProperty+" does not call for it", jwtKeys...)
	}
}

// dropUnused removes those of our keys that came from a property.
func (t translator) dropUnused(why string, keys ...string) {
	for _, key := range keys {
		if t.given(key) && t.origins[key] != "" && !t.rejected[t.origins[key]] {
			t.warn(key, "it is ignored, as librdkafka ignores it, because "+why)
			delete(t.values, key)
			delete(t.origins, key)
		}
	}
}

var (
	// kinitArguments matches what follows each kinit in a shell command.
	kinitArguments = regexp.MustCompile(`\bkinit\s([^|&;<>]*?)(?:\s\d>|[|&;<>]|$)`)
	// kinitOption matches the options that take a value, alone or after others as in -kt.
	kinitOption = regexp.MustCompile(`^-[A-Za-z]*[tlsrcSIXT]$`)
)

// translateKinit takes the keytab and principal from a kinit command that has them in place of %{...} variables.
// They are then the ones that the built-in output used, whatever the properties say.
func (t translator) translateKinit() {
	const from = propertyPrefix + kinitProperty
	for _, arguments := range kinitArguments.FindAllStringSubmatch(t.values[from], -1) {
		option := ""
		for word := range strings.FieldsSeq(arguments[1]) {
			word = strings.Trim(word, `"'`)
			key := ""
			switch {
			case strings.HasSuffix(option, "t"):
				key = "sasl_kerberos_keytab"
			case option == "" && !strings.HasPrefix(word, "-"):
				key = "sasl_kerberos_principal"
			}
			isOurs := t.given(key) && t.origins[key] == ""
			if key != "" && word != "" && !isOurs && !strings.ContainsAny(word, "%$`()") {
				t.values[key], t.origins[key] = word, from
			}
			option = kinitOption.FindString(word)
		}
	}
}
