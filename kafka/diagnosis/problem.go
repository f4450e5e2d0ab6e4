// Package diagnosis puts failures into plain words, and says what each of Kafka's error codes calls for.
package diagnosis

import (
	"slices"
	"strings"
)

// Stage is one step on the way to a broker.
type Stage uint8

// The stages, in order.
const (
	StageDNS Stage = iota
	StageTCP
	StageTLS
	StageProtocol
	StageKerberos // Only GSSAPI has it.
	StageSASL
	StageMetadata
)

func (s Stage) String() string {
	return [...]string{"dns", "tcp", "tls", "kafka", "kerberos", "sasl", "metadata"}[s]
}

// Cause is the kind of a problem, as metrics and `check --json` name it.
type Cause string

// The causes.
const (
	CauseDNS               Cause = "dns"
	CauseRefused           Cause = "connection_refused"
	CauseTimeout           Cause = "timeout"
	CauseUnreachable       Cause = "unreachable"
	CauseClosed            Cause = "connection_closed"
	CauseNotKafka          Cause = "not_kafka"
	CauseWrongProtocol     Cause = "wrong_security_protocol"
	CauseTLS               Cause = "tls"
	CauseClientCertificate Cause = "client_certificate"
	CauseCredential        Cause = "credential_unavailable"
	CauseKDC               Cause = "kdc"
	CauseServicePrincipal  Cause = "service_principal"
	CauseMechanism         Cause = "sasl_mechanism"
	CauseAuthentication    Cause = "authentication"
	CauseAuthorization     Cause = "authorization"
	CauseTooOld            Cause = "unsupported_version"
	CauseMissingTopic      Cause = "missing_topic"
	CauseLeaderChange      Cause = "leader"
	CauseReplicas          Cause = "replicas"
	CauseRecordsRefused    Cause = "records_refused"
	CauseProducer          Cause = "producer_state"
	CauseThrottled         Cause = "throttled"
	CauseMessageFormat     Cause = "message_format"
	CauseClock             Cause = "clock"
	CauseDisk              Cause = "disk"
	CauseOther             Cause = "other"
)

// SuggestsStaleMetadata is false for the failures that only a partition's true leader reports.
func (c Cause) SuggestsStaleMetadata() bool {
	return !slices.Contains([]Cause{CauseReplicas, CauseThrottled, CauseProducer, CauseClock}, c)
}

// Problem is a failure in plain words: where, what, and what to change. It never holds a secret.
type Problem struct {
	Stage  Stage
	Cause  Cause
	Broker string
	Topic  string
	What   string
	Fix    string
}

func (p *Problem) Error() string {
	var where []string
	if p.Broker != "" {
		where = append(where, "broker "+p.Broker)
	}
	if p.Topic != "" {
		where = append(where, "topic "+p.Topic)
	}
	return strings.TrimPrefix(strings.Join(where, ", ")+": "+p.Advice(), ": ")
}

// Advice is the problem without the place.
func (p *Problem) Advice() string { return strings.TrimSpace(p.What + ". " + p.Fix) }

// Advertised amends a failure to reach an address that came from the cluster, not from the user.
func (p *Problem) Advertised(bootstrap []string) *Problem {
	if p.Stage <= StageTCP && !slices.Contains(bootstrap, p.Broker) {
		p.Fix = "This address is not in brokers: the cluster advertises it. If that broker is up, " +
			"set its advertised.listeners to an address that this host can reach."
	}
	return p
}
