package kerberos

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"

	"kafka_go/kafka/diagnosis"
)

func problem(cause diagnosis.Cause, what, fix string) error {
	return &diagnosis.Problem{Stage: diagnosis.StageKerberos, Cause: cause, What: what, Fix: fix}
}

func hasCause(err error, cause diagnosis.Cause) bool {
	p, ok := errors.AsType[*diagnosis.Problem](err)
	return ok && p.Cause == cause
}

func noKDC(cfg config, realm string) error {
	what := fmt.Sprintf("no KDC is known for the realm %.100q", realm)
	if cfg.first(relation{"realms", realm, "kdc"}) != "" {
		what += ", only a KDC proxy, which is not supported"
	}
	return problem(diagnosis.CauseKDC, what, "Check the realm's spelling and case, and give it a kdc line under "+
		"[realms] in sasl_kerberos_config."+cfg.missingFiles())
}

const reachAdvice = "Check that the KDC is running, the kdc lines in sasl_kerberos_config, and any firewall on the way."

// unreachable gives one reason for each KDC. It is TCP's, which says more than UDP's silence.
func unreachable(realm string, failures []attempt) error {
	slices.SortFunc(failures, func(a, b attempt) int {
		return strings.Compare(a.address+" "+a.network, b.address+" "+b.network)
	})
	var reasons []string
	for _, failure := range slices.CompactFunc(failures, func(a, b attempt) bool { return a.address == b.address }) {
		reasons = append(reasons, failure.address+": "+networkReason(failure.err))
	}
	return problem(diagnosis.CauseKDC,
		fmt.Sprintf("no KDC of %.100s can be reached (%.400s)", realm, strings.Join(reasons, "; ")), reachAdvice)
}

// networkReason leaves out our own port, which would make each repeat look new.
func networkReason(err error) string {
	if _, isDNS := errors.AsType[*net.DNSError](err); isDNS {
		return "the name does not resolve"
	}
	if number, ok := errors.AsType[syscall.Errno](err); ok {
		return number.Error()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "it closed the connection"
	}
	return err.Error()
}

func slowKDC() error {
	return problem(diagnosis.CauseKDC, "no KDC can be reached ("+errNoAnswer.Error()+")", reachAdvice)
}

func clockSkew(ahead time.Duration) error {
	direction := "ahead of"
	if ahead < 0 {
		direction = "behind"
	}
	by := ahead.Abs().Round(time.Minute)
	if by == 0 {
		by = ahead.Abs().Round(time.Second)
	}
	return problem(diagnosis.CauseClock,
		fmt.Sprintf("this host's clock is about %v %s the KDC's, which is more than Kerberos allows", by, direction),
		"Synchronise both clocks, with NTP for example.")
}

func isWrongKey(err error) bool {
	refusal, _ := errors.AsType[messages.KRBError](err)
	return errors.Is(err, errWrongKey) || refusal.ErrorCode == errorcode.KDC_ERR_PREAUTH_FAILED ||
		refusal.ErrorCode == errorcode.KRB_AP_ERR_BAD_INTEGRITY
}

// explainLogin puts a failure to get a ticket-granting ticket into plain words.
func explainLogin(err error, id *identity) error {
	refused := func(format, fix string) error {
		return problem(diagnosis.CauseAuthentication, fmt.Sprintf(format, id.principal), fix)
	}
	switch refusal, _ := errors.AsType[messages.KRBError](err); {
	case isWrongKey(err) && id.password != "":
		return refused("the KDC does not accept the password of %.200s", "Check sasl_password.")
	case isWrongKey(err):
		return refused("the keytab's key for %.200s is stale: the KDC has another", fmt.Sprintf(
			"Replace sasl_kerberos_keytab, whose newest key is version %d, with a current one.", id.keyVersion))
	case refusal.ErrorCode == errorcode.KDC_ERR_C_PRINCIPAL_UNKNOWN, refusal.ErrorCode == errorcode.KDC_ERR_WRONG_REALM:
		return refused("the KDC does not know the principal %.200s", "Check sasl_kerberos_principal and its realm.")
	case refusal.ErrorCode == errorcode.KDC_ERR_CLIENT_REVOKED, refusal.ErrorCode == errorcode.KDC_ERR_NAME_EXP:
		return refused("the account of %.200s is locked, disabled or expired", "Have the KDC's administrator open it.")
	case refusal.ErrorCode == errorcode.KDC_ERR_KEY_EXPIRED:
		return refused("the password of %.200s has expired", "Change it, and replace sasl_password or the keytab.")
	}
	return explainAny(err, id.principal)
}

// explainService puts a failure to get a ticket for a service, or for another realm, into plain words.
func explainService(err error, service principal) error {
	switch refusal, _ := errors.AsType[messages.KRBError](err); {
	case refusal.ErrorCode != errorcode.KDC_ERR_S_PRINCIPAL_UNKNOWN:
		return explainAny(err, service)
	case service.name.NameString[0] == "krbtgt":
		return problem(diagnosis.CauseServicePrincipal,
			fmt.Sprintf("the broker is in another realm, and the KDC has no trust %.200s that leads there", service),
			"Check [domain_realm] in sasl_kerberos_config.")
	}
	return problem(diagnosis.CauseServicePrincipal,
		fmt.Sprintf("the KDC does not know the service principal %.200s", service),
		"The broker's name in brokers and advertised.listeners must be the one in its principal, not an alias or "+
			"an IP address. Check sasl_kerberos_service_name too, and [domain_realm] if it is in another realm.")
}

// explainAny covers what can go wrong with any request about a principal.
func explainAny(err error, about principal) error {
	if _, explained := errors.AsType[*diagnosis.Problem](err); explained {
		return err
	}
	refusal, refused := errors.AsType[messages.KRBError](err)
	switch ahead := time.Since(refusal.STime); {
	case refusal.ErrorCode == errorcode.KRB_AP_ERR_SKEW,
		refusal.ErrorCode == errorcode.KDC_ERR_NEVER_VALID && ahead.Abs() > time.Hour:
		return clockSkew(ahead)
	case errors.Is(err, errNoKeyType), refusal.ErrorCode == errorcode.KDC_ERR_ETYPE_NOSUPP:
		return problem(diagnosis.CauseAuthentication,
			fmt.Sprintf("the KDC and this host have no encryption type in common for %.200s", about),
			"Give that principal and any keytab AES keys, and check the enctypes lines in sasl_kerberos_config.")
	case refused:
		return problem(diagnosis.CauseAuthentication,
			fmt.Sprintf("the KDC refuses a ticket for %.200s (%.200q)", about, refusal.Error()), "See the KDC's log.")
	}
	return problem(diagnosis.CauseKDC, fmt.Sprintf("the KDC gave no ticket for %.200s: %v", about, err), reachAdvice)
}
