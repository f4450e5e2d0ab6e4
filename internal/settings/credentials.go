package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"kafka_go/kafka/auth"
)

// These are the login settings, by what they are for.
var (
	passwordKeys = []string{"sasl_password", "sasl_password_file"}
	userKeys     = append([]string{"sasl_username", "sasl_username_file"}, passwordKeys...)
	kerberosKeys = []string{"sasl_kerberos_principal", "sasl_kerberos_keytab", "sasl_kerberos_service_name",
		"sasl_kerberos_config"}
	awsKeys = []string{"aws_region", "aws_role_arn"}

	clientKeys = []string{"sasl_client_id", "sasl_client_secret", "sasl_client_secret_file",
		"sasl_client_assertion_file"}
	signingKeys = []string{"sasl_jwt_key", "sasl_jwt_key_password", "sasl_jwt_key_password_file", "sasl_jwt_claims",
		"sasl_jwt_template_file", "sasl_jwt_lifetime", "sasl_jwt_not_before"}
	jwtKeys   = append([]string{"sasl_jwt_file"}, signingKeys...)
	oidcKeys  = slices.Concat([]string{"sasl_token_url", "sasl_token_ca_cert", "sasl_scope"}, clientKeys, jwtKeys)
	oauthKeys = append([]string{"sasl_token_file", "sasl_extensions"}, oidcKeys...)
)

// foreignKeys returns the login settings that a mechanism does not use.
func foreignKeys(mechanism auth.Mechanism) []string {
	own := userKeys
	switch mechanism {
	case auth.GSSAPI:
		own = slices.Concat(kerberosKeys, passwordKeys)
	case auth.OAuthBearer:
		own = oauthKeys
	case auth.AWSMSKIAM:
		own = awsKeys
	}
	return slices.DeleteFunc(slices.Concat(userKeys, kerberosKeys, oauthKeys, awsKeys),
		func(key string) bool { return slices.Contains(own, key) })
}

func (c connectionResolver) resolveSASL(useTLS bool) {
	s := &c.sasl
	c.Kafka.SASL = s
	switch {
	case s.Mechanism != "":
	case c.given(oauthKeys...):
		s.Mechanism = auth.OAuthBearer
	case c.given(awsKeys...):
		s.Mechanism = auth.AWSMSKIAM
	case c.given(kerberosKeys...):
		s.Mechanism = auth.GSSAPI
	default:
		s.Mechanism = auth.Plain
	}
	switch s.Mechanism {
	case auth.OAuthBearer:
		c.resolveOAuth()
	case auth.AWSMSKIAM:
		if !useTLS {
			c.warn("security_protocol", "MSK offers IAM only over SASL_SSL")
		}
	case auth.GSSAPI:
		if !c.resolveKerberos() {
			return // To read krb5.conf for half of a login would only add confusing problems.
		}
	default:
		for _, key := range []string{"sasl_username", "sasl_password"} {
			if !c.oneForm(key) {
				c.reject(key,
					fmt.Sprintf("required by %s; set it or %s_file (an environment variable that is empty counts "+
						"as unset)", s.Mechanism, key))
			}
		}
	}
	if key := c.firstGiven(foreignKeys(s.Mechanism)...); key != "" {
		c.reject(key, fmt.Sprintf("%s does not use it; remove it, or change sasl_mechanism", s.Mechanism))
	}
	c.addProblems(s.Check())
}

func parseServiceName(text string) (string, error) {
	if strings.ContainsAny(text, "/@") {
		return "", errors.New("want only the part before the /, such as kafka; each broker's name and realm are added")
	}
	return text, nil
}

// resolveKerberos reports whether the settings say who logs in, and with what.
func (c connectionResolver) resolveKerberos() bool {
	switch hasPassword, hasKeytab := c.oneForm("sasl_password"), c.given("sasl_kerberos_keytab"); {
	case hasPassword && hasKeytab:
		c.reject("sasl_kerberos_keytab", "set either this or sasl_password")
	case !hasPassword && !hasKeytab:
		c.reject("sasl_kerberos_keytab", "GSSAPI needs this or sasl_password; no ticket cache from kinit is read")
	case hasPassword && !c.given("sasl_kerberos_principal"):
		c.reject("sasl_kerberos_principal", "required with sasl_password, in place of sasl_username")
	default:
		return true
	}
	return false
}

func (c connectionResolver) resolveOAuth() {
	if c.given("sasl_token_file") {
		if key := c.firstGiven(oidcKeys...); key != "" {
			c.reject(key, "the token comes from sasl_token_file; use one or the other")
		}
		return
	}
	if !c.given("sasl_token_url") {
		c.reject("sasl_token_url", "OAUTHBEARER needs this or sasl_token_file")
		return
	}
	hasSecret, hasAssertion := c.oneForm("sasl_client_secret"), c.given("sasl_client_assertion_file")
	if hasSecret && hasAssertion {
		c.reject("sasl_client_assertion_file", "it takes the place of sasl_client_secret; remove one")
	}
	if c.given(jwtKeys...) {
		c.resolveJWT()
	} else if !hasSecret && !hasAssertion {
		c.reject("sasl_client_secret", "required by sasl_token_url; set it, sasl_client_secret_file, "+
			"sasl_client_assertion_file or sasl_jwt_key")
	}
	// An assertion names the client itself, and some providers refuse a client_id beside it.
	if !c.given("sasl_client_id") && (hasSecret || !hasAssertion && !c.given(jwtKeys...)) {
		c.reject("sasl_client_id", "required by sasl_token_url")
	}
}

func (c connectionResolver) resolveJWT() {
	c.oneForm("sasl_jwt_key_password")
	switch key := c.firstGiven(signingKeys...); {
	case c.given("sasl_jwt_file") && key != "":
		c.reject(key, "the assertion comes signed from "+c.name("sasl_jwt_file")+"; use one or the other")
	case !c.given("sasl_jwt_file", "sasl_jwt_key"):
		c.reject("sasl_jwt_key", "required by "+c.name(key))
	}
}
