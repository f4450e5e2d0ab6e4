package registry

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"kafka_go/internal/stats"
)

// These are the causes of a Problem, as metrics and `check --json` name them.
const (
	// Unavailable means that the registry is down, slow, answering nonsense, or does not know the credentials.
	Unavailable stats.Reason = "registry_unavailable"
	// Denied means that the credentials give no right to the subject.
	Denied stats.Reason = "subject_denied"
	// Missing means that the subject, version or schema is not there, and is not to be registered.
	Missing stats.Reason = "schema_missing"
	// Unusable means that the registry refuses our schema, or that we cannot encode with the one that it has.
	Unusable stats.Reason = "schema_unusable"
)

// Problem is a failed look-up in plain words. It never holds a secret.
type Problem struct {
	Cause     stats.Reason
	What, Fix string
}

func (p *Problem) Error() string { return strings.TrimSpace(p.What + ". " + p.Fix) }

// asProblem takes any other error for a fault in a schema.
func asProblem(err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok || err == nil {
		return problem
	}
	return &Problem{Cause: Unusable, What: err.Error()}
}

func isMissing(err error) bool { return err != nil && asProblem(err).Cause == Missing }

// IsOutage reports whether err is a problem with the whole registry.
func IsOutage(err error) bool { return err != nil && asProblem(err).Cause == Unavailable }

// errNonsense is for an answer that is JSON, but lacks what was asked for.
var errNonsense = errors.New("nonsense")

const checkURL = "Check schema_registry_url, with its path, and any proxy on the way."

// explain puts the failure of a request to the registry at base into words.
func explain(base string, timeout time.Duration, err error) *Problem {
	if refusal, ok := errors.AsType[*sr.ResponseError](err); ok {
		return explainRefusal(base, refusal)
	}
	if unreadable, ok := errors.AsType[credentialError](err); ok {
		return &Problem{Cause: Unavailable, What: unreadable.Error()}
	}
	what, fix := explainFailure(timeout, err)
	return &Problem{Unavailable, "the schema registry at " + base + " " + what, fix}
}

func explainFailure(timeout time.Duration, err error) (what, fix string) {
	dnsErr, isDNS := errors.AsType[*net.DNSError](err)
	opErr, isNetwork := errors.AsType[*net.OpError](err)
	unverified, isUnverified := errors.AsType[*tls.CertificateVerificationError](err)
	urlErr, isRequest := errors.AsType[*url.Error](err)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case isDNS:
		return fmt.Sprintf("cannot be found: the name %s does not resolve", dnsErr.Name),
			"Check its spelling in schema_registry_url, and this host's DNS."
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("did not answer within %v", timeout),
			"Check its health and the firewalls on the way, or raise dial_timeout."
	case errors.Is(err, syscall.ECONNREFUSED):
		return "refused the connection", "Check that it is running, and the port in schema_registry_url."
	case isUnverified:
		return fmt.Sprintf("has a certificate that cannot be verified (%.300v)", unverified.Err),
			"Check the host in schema_registry_url, or set schema_registry_tls_ca_cert to its authority's certificate."
	case notTLS || errors.Is(err, http.ErrSchemeMismatch):
		return "does not speak TLS on that port", "Check the scheme and port in schema_registry_url."
	case isNetwork && opErr.Op == "remote error":
		return fmt.Sprintf("ended the TLS handshake (%v)", opErr.Err),
			"If it wants a client certificate, check schema_registry_tls_client_cert and its key."
	case tooLarge:
		return fmt.Sprintf("sent an answer of more than %d MiB", maxAnswer>>20), checkURL
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET):
		return "closed the connection before it had answered",
			"If it is not restarting, check the scheme and port in schema_registry_url."
	case isNetwork: // Its addresses are left out, since the local port would make each repeat look new.
		return fmt.Sprintf("cannot be reached (%v)", opErr.Err), "Check schema_registry_url, and the route to it."
	case isRequest:
		return fmt.Sprintf("cannot be asked (%.200v)", urlErr.Err), checkURL
	}
	if _, notJSON := errors.AsType[*json.SyntaxError](err); notJSON {
		return "sent an answer that is not JSON", checkURL
	}
	return "sent an answer that is not a schema registry's", checkURL
}

// explainRefusal quotes only a registry's own message. Any other body may be a proxy's echo of the credentials.
func explainRefusal(base string, refusal *sr.ResponseError) *Problem {
	who, status := "the schema registry at "+base, refusal.StatusCode
	said := fmt.Sprintf("HTTP %d", status)
	fromRegistry := len(refusal.Raw) > 0 && refusal.Message != "" // Apicurio has no code for some of its refusals.
	if fromRegistry && status != http.StatusUnauthorized {
		said += fmt.Sprintf(", %.600q", refusal.Message)
	}
	switch {
	case status == http.StatusUnauthorized:
		return &Problem{Unavailable, who + " wants other credentials (" + said + ")",
			"Check schema_registry_http_user and schema_registry_http_passwd, or schema_registry_bearer_token."}
	case status == http.StatusForbidden:
		return &Problem{Denied, who + " denies access (" + said + ")",
			"Give these credentials the right to read the subject, and to write it if a schema is to be registered."}
	case status == http.StatusNotFound && refusal.ErrorCode/100 == http.StatusNotFound:
		// A plain 404 is a wrong path, and must not pass for a subject that is free to be registered.
		return &Problem{Cause: Missing, What: who + " does not have it (" + said + ")"}
	case status == http.StatusConflict && fromRegistry:
		return incompatible(said)
	case status == http.StatusUnprocessableEntity && fromRegistry:
		return &Problem{Cause: Unusable, What: who + " refuses the request (" + said + ")"}
	case status < http.StatusBadRequest:
		return &Problem{Unavailable, who + " answers with a redirect (" + said + "), which is not followed",
			"Put the address that it leads to in schema_registry_url."}
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests ||
		status == http.StatusRequestTimeout:
		return &Problem{Unavailable, who + " is failing or overloaded (" + said + ")", "See its log."}
	default:
		return &Problem{Unavailable, who + " does not answer as a schema registry would (" + said + ")", checkURL}
	}
}

// within says which part of a schema a problem is with.
func within(part string, err error) *Problem {
	problem := *asProblem(err)
	problem.What = part + ": " + problem.What
	return &problem
}

func withAdvice(err error, fix string) *Problem {
	problem := *asProblem(err)
	problem.Fix = fix
	return &problem
}

func incompatible(said string) *Problem {
	return &Problem{Unusable, "the schema is not compatible with the subject's earlier versions (" + said + ")",
		"Change the schema or the subject's compatibility level, or choose another schema_registry_subject."}
}

// These are for a subject with a user's schema, in a built-in section that has nowhere to keep dead letters.
const (
	lossWarning = "a record may not fit its schema, and would then be lost"
	lossAdvice  = "Set dead_letter_topic or buffer_dir to keep it."
)
