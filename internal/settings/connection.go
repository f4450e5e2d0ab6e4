package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"kafka_go/kafka/auth"
)

// The values of security_protocol.
const (
	plaintext     = "PLAINTEXT"
	ssl           = "SSL"
	saslPlaintext = "SASL_PLAINTEXT"
	saslSSL       = "SASL_SSL"
)

const defaultPort = "9092"

// endpoint is a broker's address as written.
type endpoint struct {
	scheme  string // "", tcp or tls
	address string
	topic   string
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_]([A-Za-z0-9_.-]{0,253})$`)

func parseURL(text string) (e endpoint, err error) {
	if strings.Contains(text, "@") {
		return e, errors.New("credentials do not go in an address; use sasl_username and sasl_password")
	}
	if scheme, rest, ok := strings.Cut(text, "://"); ok {
		if e.scheme, text = strings.ToLower(scheme), rest; e.scheme != "tcp" && e.scheme != "tls" {
			return e, errors.New("the scheme is tcp:// or tls://")
		}
	}
	text, e.topic, _ = strings.Cut(text, "/")
	e.topic = strings.TrimSuffix(e.topic, "/")
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = text, defaultPort
		if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
			host = text[1 : len(text)-1]
		}
	}
	_, notIP := netip.ParseAddr(host)
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 || notIP != nil && !hostName.MatchString(host) {
		return e, errors.New("want host, host:port or [::1]:port, " +
			"with a port from 1 to 65535 and commas between brokers")
	}
	e.address = net.JoinHostPort(host, port)
	return e, nil
}

func parseBrokers(text string) (brokers []endpoint, err error) {
	for _, item := range splitList(text) {
		broker, err := parseURL(item)
		if err == nil && broker.topic != "" {
			err = errors.New("a broker has no path; put the topic in topic, or use url")
		}
		if err != nil {
			return nil, err
		}
		brokers = append(brokers, broker)
	}
	return brokers, nil
}

func parseTokenURL(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.User != nil {
		return "", errors.New("want a URL such as https://login.example.com/token, with no credentials in it")
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme != "https" && (u.Scheme != "http" || !ip.IsLoopback() && u.Hostname() != "localhost") {
		return "", errors.New("want https, since credentials are sent to it")
	}
	return text, nil
}

var extension = regexp.MustCompile(`^[A-Za-z]+=[ -~]+$`)

func parseExtensions(text string) ([]string, error) {
	items := splitList(text)
	for i, item := range items {
		name, value, _ := strings.Cut(item, "=")
		items[i] = strings.TrimSpace(name) + "=" + strings.TrimSpace(value)
		if !extension.MatchString(items[i]) || strings.HasPrefix(items[i], "auth=") {
			return nil, fmt.Errorf("entry %d is not name=value, with a name of letters other than auth", i+1)
		}
	}
	return items, nil
}

// connectionResolver checks the addresses, timeouts, TLS and SASL settings against each other.
type connectionResolver struct {
	*entries
	*draft
	declared []setting
}

func (c connectionResolver) resolve() {
	k, schemes := &c.Kafka, map[string]bool{}
	for _, e := range append([]endpoint{c.url}, c.brokers...) {
		if e.address != "" && !slices.Contains(k.Brokers, e.address) {
			k.Brokers = append(k.Brokers, e.address)
		}
		schemes[e.scheme] = true
	}
	if len(k.Brokers) == 0 && !c.rejected["url"] {
		c.reject("brokers", "required: a list such as kafka-1:9092,kafka-2:9092")
	}
	if k.BackoffInit > k.BackoffMax && c.given("backoff_init") && c.given("backoff_max") {
		c.reject("backoff_init", "it is longer than "+c.name("backoff_max"))
	} else if !c.given("backoff_max") {
		k.BackoffMax = max(k.BackoffMax, k.BackoffInit)
	}
	switch {
	case !c.given("write_timeout"):
		k.WriteTimeout = max(k.WriteTimeout, k.BrokerTimeout+5*time.Second)
	case !c.given("broker_timeout"):
		k.BrokerTimeout = min(k.BrokerTimeout, k.WriteTimeout*5/6)
	}
	if !c.rejected["security_protocol"] {
		c.resolveSecurity(schemes["tls"], schemes["tcp"])
	}
	c.Identity.Brokers = strings.Join(slices.Sorted(slices.Values(k.Brokers)), ",")
}

// firstWithPrefix returns the first key that was given among those that start with one of prefixes.
func (c connectionResolver) firstWithPrefix(prefixes ...string) string {
	for _, s := range c.declared {
		if c.given(s.key) &&
			slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s.key, prefix) }) {
			return s.key
		}
	}
	return ""
}

func (c connectionResolver) resolveSecurity(tlsScheme, tcpScheme bool) {
	credential, asksForTLS := c.firstWithPrefix("sasl_", "aws_"), c.name(c.firstWithPrefix("tls_"))
	if tlsScheme {
		asksForTLS = "tls://"
	}
	useTLS := c.protocol == ssl || c.protocol == saslSSL || c.protocol == "" && (asksForTLS != "" || credential != "")
	useSASL := c.protocol == saslPlaintext || c.protocol == saslSSL || c.protocol == "" && credential != ""
	switch {
	case !useTLS && asksForTLS != "":
		c.reject("security_protocol",
			fmt.Sprintf("%s has no TLS, but %s asks for it; use SSL or SASL_SSL, or remove that", c.protocol,
				asksForTLS))
	case !useSASL && credential != "":
		c.reject("security_protocol",
			fmt.Sprintf("%s has no SASL, but %s is set; use SASL_SSL or SASL_PLAINTEXT, or remove that", c.protocol,
				c.name(credential)))
	case useTLS && tcpScheme && c.protocol == "" && asksForTLS == "":
		c.reject("security_protocol",
			"tcp:// would send the credentials unencrypted; use tls://, or write out SASL_PLAINTEXT to allow that")
	case useTLS && tcpScheme:
		c.reject(c.firstGiven("brokers", "url"),
			"tcp:// means no TLS, but "+cmp.Or(asksForTLS, "security_protocol")+" asks for it")
	}
	if useTLS {
		c.resolveTLS()
	}
	if useSASL && !c.rejected["sasl_mechanism"] {
		c.resolveSASL(useTLS)
	}
}

func (c connectionResolver) resolveTLS() {
	c.Kafka.TLS = &c.tls
	if pem := c.firstGiven("tls_client_cert", "tls_client_key"); pem != "" && c.given("tls_keystore") {
		c.reject(pem, "set either this or "+c.name("tls_keystore"))
	} else if (c.tls.Cert == "") != (c.tls.Key == "") {
		c.reject(pem, "set both tls_client_cert and tls_client_key, or neither")
	}
	c.passwordFor("tls_client_key", "tls_keystore")
	c.passwordFor("tls_keystore")
	c.passwordFor("tls_truststore")
	if c.tls.Verify == auth.VerifyCertificate && !c.tls.HasAuthorities() {
		c.reject("tls_verify",
			"with no host name check, any public certificate would pass; set tls_ca_cert or tls_truststore")
	}
	if c.tls.Verify == auth.VerifyNone {
		c.warn("tls_verify", "brokers are not verified, so anyone on the way can pose as one")
	}
	c.addProblems(c.tls.Check())
}

// passwordFor rejects the password that is named after the first of keys, if none of them is there to be opened.
func (c connectionResolver) passwordFor(keys ...string) {
	if password := keys[0] + "_password"; c.oneForm(password) && !c.given(keys...) {
		c.reject(c.firstGiven(password, password+"_file"), "there is no "+keys[0]+" for it to open")
	}
}
