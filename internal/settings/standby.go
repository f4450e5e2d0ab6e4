package settings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafka_go/kafka/auth"
)

const (
	standbyPrefix = "standby_"
	// unset, as the value of a standby_ key, keeps the first cluster's value from being inherited.
	unset = "unset"
)

// moveTimes holds failover_after and failback_after.
type moveTimes struct{ failover, failback time.Duration }

// standbySettings are declared by themselves. Every other standby_ key comes from clusterSettings.
func (d declarations) standbySettings() []setting {
	return []setting{
		{"standby_brokers", "", parsed(new([]endpoint), "a list of addresses", parseBrokers).hidden(withoutUserinfo),
			"A [second cluster](standby.md#a-standby-cluster). Any connection or security setting that concerns a " +
				"cluster may be given again with `standby_` in front."},
		{"failover_after", "1m", duration(&d.moveTimes.failover, 100*time.Millisecond),
			"How long the first cluster must take nothing before records go to the standby."},
		{"failback_after", "5m", duration(&d.moveTimes.failback, 100*time.Millisecond),
			"How long it must then be healthy before they go to it again."},
	}
}

// outputKeys are the connection settings that concern the output as a whole.
var outputKeys = []string{"enabled", "forwarder_name", "forwarder_id", "check_on_start"}

// clusterSettings are those that each cluster has for itself.
func (d declarations) clusterSettings() []setting {
	return slices.DeleteFunc(slices.Concat(d.connectionSettings(), d.securitySettings()), func(s setting) bool {
		return slices.Contains(outputKeys, s.key)
	})
}

// standbyKeys lists the standby_ keys that are not declared by themselves.
func standbyKeys() (keys []Key) {
	for _, s := range forListing().clusterSettings() {
		if s.key != "brokers" {
			keys = append(keys, Key{standbyPrefix + s.key, "As " + s.key + ", for the standby cluster."})
		}
	}
	return keys
}

// standbyResolver makes a section of the standby's own keys and those that it inherits, and has that resolved as the
// first cluster's was. Its keys have no prefix.
type standbyResolver struct {
	*entries
	declared declarations
	own      []string // These keys were given with standby_ in front.

	first      *entries
	firstDraft *draft
}

// resolveStandby sets the draft's standby, if the section has one. The first cluster must have been resolved.
func resolveStandby(first *entries, firstDraft *draft) {
	section := Section{Get: func(key string) string { return first.section.Get(standbyPrefix + key) }}
	r := &standbyResolver{
		entries: newEntries(section), declared: declarations{draft: &draft{}}, first: first, firstDraft: firstDraft,
	}
	for _, s := range r.declared.clusterSettings() {
		r.origins[s.key] = standbyPrefix + s.key
		if r.read(s.key, s.shown == never) != "" {
			r.own = append(r.own, s.key)
		}
		if r.values[s.key] == unset {
			delete(r.values, s.key)
		}
	}
	switch {
	case first.rejected["standby_brokers"]:
	case r.given("brokers", "url"):
		r.resolve()
	case len(r.own) > 0:
		first.warn(standbyPrefix+r.own[0], "it has no effect without standby_brokers")
	case first.given("failover_after", "failback_after"):
		first.warn(first.firstGiven("failover_after", "failback_after"), "it has no effect without standby_brokers")
	}
	first.problems = append(first.problems, namingTheStandby(r.problems)...)
	first.warnings = append(first.warnings, namingTheStandby(r.warnings)...)
}

func namingTheStandby(lines []string) []string {
	for i, line := range lines {
		if !strings.HasPrefix(line, standbyPrefix) {
			lines[i] = "standby: " + line
		}
	}
	return lines
}

func (r *standbyResolver) resolve() {
	all, result := r.declared.clusterSettings(), r.declared.draft
	for _, s := range all {
		r.parse(s)
	}
	if len(r.problems) > 0 || len(r.first.problems) > 0 {
		return // What it would inherit may be wrong, and has been reported once.
	}
	r.inherit()
	for _, s := range all {
		r.parse(s)
	}
	connectionResolver{entries: r.entries, draft: result, declared: all}.resolve()
	r.checkProtection()

	k, times := &r.firstDraft.Kafka, r.firstDraft.moveTimes
	if result.url.topic != "" {
		r.reject("url", "the standby has the same topics as the first cluster; remove the path")
	}
	for _, address := range result.Kafka.Brokers {
		if slices.Contains(k.Brokers, address) {
			r.reject(r.firstGiven("brokers", "url"), address+" is a broker of the first cluster too")
		}
	}
	if k.MaxAttempts > 0 {
		r.first.warn("max_attempts", "an outage may use it up, and make dead letters, before the move to the standby")
	}
	k.Standby = result.Kafka.AsStandby(times.failover, times.failback)
}

// gives reports whether the standby has a key of its own that starts with one of prefixes.
func (r *standbyResolver) gives(prefixes ...string) bool {
	return slices.ContainsFunc(r.own, func(key string) bool { return r.given(key) && hasPrefix(key, prefixes...) })
}

func hasPrefix(key string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func (r *standbyResolver) hasScheme(scheme string) bool {
	d := r.declared.draft
	return d.url.scheme == scheme || slices.ContainsFunc(d.brokers, func(e endpoint) bool { return e.scheme == scheme })
}

// rivals are pairs of prefixes whose keys do one job in two ways. To give one kind is to inherit none of the other.
var rivals = [][2]string{
	{"tls_ca_cert", "tls_truststore"},
	{"tls_client_", "tls_keystore"},
	{"sasl_password", "sasl_kerberos_keytab"},
	{"sasl_client_secret", "sasl_client_assertion"},
}

// inherit copies the first cluster's values, but for those that the standby's own replace or rule out.
func (r *standbyResolver) inherit() {
	protocol := r.declared.protocol
	withheld := []string{"brokers", "url", "security_protocol"}
	if protocol == plaintext || protocol == saslPlaintext || r.hasScheme("tcp") {
		withheld = append(withheld, "tls_")
	}
	if protocol == plaintext || protocol == ssl || r.logsInAnotherWay() {
		withheld = append(withheld, "sasl_", "aws_")
	}
	for _, pair := range rivals {
		for i, prefix := range pair {
			if r.gives(prefix) {
				withheld = append(withheld, pair[1-i])
			}
		}
	}
	for _, s := range r.declared.clusterSettings() {
		inline := strings.TrimSuffix(s.key, "_file")
		replaced := slices.Contains(r.own, inline) || slices.Contains(r.own, inline+"_file")
		if r.first.given(s.key) && !replaced && !hasPrefix(s.key, withheld...) {
			r.values[s.key] = r.first.values[s.key]
			r.origins[s.key] = fmt.Sprintf("%s (inherited, unless %s is %s)",
				r.first.name(s.key), standbyPrefix+s.key, unset)
		}
	}
	if !slices.Contains(r.own, "security_protocol") {
		r.inheritProtocol()
	}
}

// inheritProtocol keeps to the first cluster's use of TLS, however that was asked for, unless the standby's own
// addresses or tls_ keys say otherwise.
func (r *standbyResolver) inheritProtocol() {
	logsIn := slices.ContainsFunc(r.declared.loginSettings(), func(s setting) bool { return r.given(s.key) })
	switch {
	case r.hasScheme("tls") || r.gives("tls_"):
	case logsIn && r.firstDraft.protocol == saslPlaintext:
		r.values["security_protocol"] = saslPlaintext
	case !logsIn && r.firstDraft.Kafka.TLS != nil && !r.hasScheme("tcp"):
		r.values["security_protocol"] = ssl
	}
}

// logsInAnotherWay reports whether the standby's own keys belong to another kind of login than the first cluster's.
func (r *standbyResolver) logsInAnotherWay() bool {
	first := r.firstDraft.Kafka.SASL
	if first == nil {
		return false
	}
	foreign := foreignKeys(first.Mechanism)
	if own := r.declared.sasl.Mechanism; own != "" {
		return !slices.Equal(foreignKeys(own), foreign)
	}
	return r.given(foreign...)
}

// checkProtection refuses to use the first cluster's credentials where they are easier to steal.
func (r *standbyResolver) checkProtection() {
	weakness := weaknessOf(r.declared.draft, r.firstDraft)
	if weakness == "" {
		return
	}
	for _, s := range slices.Concat(r.declared.loginSettings(), r.declared.clientCertificateSettings()) {
		// MSK IAM takes its credentials from the environment, so that its name is all there is to inherit.
		isCredential := s.key != "sasl_mechanism" || r.declared.sasl.Mechanism == auth.AWSMSKIAM
		if isCredential && r.given(s.key) && !slices.Contains(r.own, s.key) {
			r.reject(r.firstGiven("brokers", "url"), "the standby would inherit "+r.first.name(s.key)+", but "+
				weakness+". Protect it as well as the first cluster, or give it credentials of its own, "+
				"beginning with "+standbyPrefix+s.key)
		}
	}
}

// weaknessOf says how a standby's connection is less protected than the first cluster's, or returns "".
func weaknessOf(standby, first *draft) string {
	ours, theirs := standby.Kafka.TLS, first.Kafka.TLS
	var weakness string
	switch {
	case theirs == nil:
	case ours == nil:
		weakness = "it has no TLS"
	case ours.Verify > theirs.Verify:
		weakness = "its tls_verify checks less"
	case ours.MinVersion < theirs.MinVersion:
		weakness = "its tls_min_version is lower"
	case ours.CRL == "" && theirs.CRL != "":
		weakness = "it has no tls_crl"
	}
	isVerified := ours != nil && ours.Verify != auth.VerifyNone
	if standby.sasl.Mechanism == auth.Plain && first.sasl.Mechanism != auth.Plain && !isVerified {
		weakness = cmp.Or(weakness, "PLAIN would send the password itself to a broker that is not verified")
	}
	return weakness
}
