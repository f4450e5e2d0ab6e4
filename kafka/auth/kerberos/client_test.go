package kerberos

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"kafka_go/test/rig"
)

// The tests with a real KDC and broker are in test/e2e. These cover what those cannot be made to do.

// keytabOf has a key for each principal, whose version is its place in the list.
func keytabOf(t rig.T, principals ...string) []byte {
	table := keytab.New()
	for i, text := range principals {
		name, realm, _ := strings.Cut(text, "@")
		rig.Check(t, table.AddEntry(name, realm, "hunter2", time.Now(), uint8(i+1), etypeID.RC4_HMAC))
	}
	file, err := table.Marshal()
	rig.Check(t, err)
	return file
}

func TestPrincipalInAKeytab(t *testing.T) {
	several := keytabOf(t, "a@A", "a@B", "b/host@B", "a@A")
	for _, c := range []struct {
		name   string
		keytab []byte
		want   string
	}{
		{"", keytabOf(t, "a@B", "a@B"), "a@B version 2"},
		{"a", several, "a@A version 4"},
		{"a@B", several, "a@B version 2"},
		{"b/host", several, "b/host@B version 3"},
		{"", several, `several principals; set sasl_kerberos_principal to one of "a@A, a@B, b/host@B"`},
		{"B/host@B", several, `it has no key for "B/host@B", only for "a@A, a@B, b/host@B"`},
		{"a", several[:len(several)-9], "not a keytab, or is damaged"},
		{"a", []byte("\x05\x02\x00\x00\x00\xffhunter2"), "not a keytab, or is damaged"},
		{"a", nil, "not a keytab, or is damaged"},
	} {
		id, err := newIdentity(withDefaults("default_realm", "A"), c.name, Secret{Keytab: c.keytab})
		if err == nil {
			equal(t, fmt.Sprint(id.principal, " version ", id.keyVersion), c.want)
		} else {
			wantError(t, err, c.want)
		}
	}
	_, err := newIdentity(withDefaults(), "a", Secret{Password: "hunter2"})
	wantError(t, err, "it has no @REALM, and krb5.conf has no default_realm")
}

// clientOf returns a client whose KDC answers every request with reply, or never if that is nil.
func clientOf(t *testing.T, reply []byte) (client *Client, password *string, requests *atomic.Int32) {
	address := rig.FreeAddress(t)
	listener, err := net.Listen("tcp", address)
	rig.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	password, requests = new("hunter2"), new(atomic.Int32)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			requests.Add(1)
			_, _ = conn.Write(reply)
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()
	config := rig.WriteFile(t, t.TempDir(), "krb5.conf", rig.Krb5Conf(&rig.KDC{Realm: "A", Address: address}))
	return NewClient(Settings{
		Principal: "a", ServiceName: "kafka", ConfigPath: config,
		ReadSecret: func() (Secret, error) { return Secret{Password: *password}, nil },
	}), password, requests
}

func refusalWith(t *testing.T, code int32) []byte {
	refusal := messages.NewKRBError(ticketGranter("A"), "A", code, "")
	encoded, err := refusal.Marshal()
	rig.Check(t, err)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(encoded))), encoded...)
}

func TestOddAnswers(t *testing.T) {
	for reply, want := range map[string]string{
		"HTTP/1.1 400 Bad Request\r\n": "what answers there is not a KDC",
		"\x00\x00\x00\x02ab":           "what answers there is not a KDC",

		string(refusalWith(t, errorcode.KDC_ERR_SVC_UNAVAILABLE)): "it is out of service",
		string(refusalWith(t, errorcode.KDC_ERR_ETYPE_NOSUPP)):    "no encryption type in common for a@A",
		string(refusalWith(t, errorcode.KDC_ERR_KEY_EXPIRED)):     "the password of a@A has expired",
		string(refusalWith(t, errorcode.KDC_ERR_POLICY)):          "the KDC refuses a ticket for a@A",
	} {
		client, _, _ := clientOf(t, []byte(reply))
		_, err := client.Begin(t.Context(), "localhost")
		wantError(t, err, want)
	}
}

func TestRefusedPasswordIsNotTriedAgainUntilItChanges(t *testing.T) {
	client, password, requests := clientOf(t, refusalWith(t, errorcode.KDC_ERR_PREAUTH_FAILED))
	for _, want := range []string{"1", "1", "1", "2", "2"} {
		if want == "2" {
			*password = "hunter2, but new"
		}
		_, err := client.Begin(t.Context(), "localhost")
		wantError(t, err, "the KDC does not accept the password of a@A")
		equal(t, fmt.Sprint(requests.Load()), want)
		client.refusedUntil = client.refusedUntil.Add(time.Hour) // The pause must not end on a slow machine.
	}
}

func TestSilentKDCIsGivenUpOnAndLeavesNoGoroutine(t *testing.T) {
	client, _, requests := clientOf(t, nil)
	var running sync.WaitGroup
	first, cancel := context.WithCancel(t.Context())
	running.Go(func() {
		_, err := client.Begin(first, "localhost")
		wantError(t, err, "no KDC of A can be reached")
	})
	rig.WaitFor(t, "a request", func() (int32, bool) { return requests.Load(), requests.Load() > 0 })

	second, release := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer release()
	_, err := client.Begin(second, "localhost")
	wantError(t, err, "no answer within dial_timeout")
	client.Forget()
	cancel()
	running.Wait()
	rig.WaitFor(t, "the package's goroutines to end", func() (string, bool) {
		stacks := make([]byte, 1<<20)
		stacks = stacks[:runtime.Stack(stacks, true)]
		return string(stacks), !strings.Contains(string(stacks), "kerberos/kdc.go")
	})
}

func TestOldTicketServesUntilItExpires(t *testing.T) {
	past, future := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	fresh, due, expired := &ticket{renewAt: future, expires: future}, &ticket{expires: future}, &ticket{expires: past}
	renewed := &ticket{}
	names := map[*ticket]string{fresh: "fresh", due: "due", expired: "expired", renewed: "renewed", nil: "none"}
	for old, want := range map[*ticket]string{
		fresh: "fresh fresh", due: "renewed due", expired: "renewed none", nil: "renewed none",
	} {
		withKDC, _ := renew(t.Context(), old, func(context.Context) (*ticket, error) { return renewed, nil })
		without, _ := renew(t.Context(), old, func(context.Context) (*ticket, error) { return nil, errNoAnswer })
		equal(t, names[withKDC]+" "+names[without], want)
	}

	ctx, cancel := context.WithDeadline(t.Context(), future)
	defer cancel()
	_, _ = renew(ctx, due, func(ctx context.Context) (*ticket, error) {
		if deadline, _ := ctx.Deadline(); time.Until(deadline) > 31*time.Minute {
			t.Errorf("the KDC got %v of an hour, want half", time.Until(deadline))
		}
		return nil, errNoAnswer
	})
}

func TestForgottenTicketIsRenewedButKeptForAnOutage(t *testing.T) {
	client, _, requests := clientOf(t, refusalWith(t, errorcode.KDC_ERR_SVC_UNAVAILABLE))
	held := anyTicket()
	held.renewAt, held.expires = time.Now().Add(time.Hour), time.Now().Add(time.Hour)
	client.tickets["localhost"] = held
	for _, want := range []string{"0 <nil>", "1 <nil>"} {
		_, err := client.Begin(t.Context(), "localhost")
		equal(t, fmt.Sprint(requests.Load(), err), want)
		client.Forget()
	}
}

func anyTicket() *ticket {
	service := parsePrincipal("kafka/localhost@A")
	return &ticket{
		sealed: messages.Ticket{SName: service.name}, client: parsePrincipal("a@A"), service: service,
		key: types.EncryptionKey{KeyType: etypeID.AES128_CTS_HMAC_SHA1_96, KeyValue: make([]byte, 16)},
	}
}

func TestBrokerMustProveItsKeyAnew(t *testing.T) {
	earlier, earlierErr := newHandshake(anyTicket())
	h, err := newHandshake(anyTicket())
	rig.Check(t, errors.Join(earlierErr, err))
	offer := func(key types.EncryptionKey, layers byte) []byte {
		token := gssapi.WrapToken{Flags: 1, EC: 12, Payload: []byte{layers, 1, 0, 0}}
		rig.Check(t, token.SetCheckSum(key, keyusage.GSSAPI_ACCEPTOR_SEAL))
		encoded, err := token.Marshal()
		rig.Check(t, err)
		return encoded
	}
	for challenge, want := range map[string]string{
		"":                            "false <nil>",
		string(offer(h.key, 7)):       "true <nil>",
		string(offer(h.key, 4)):       "false it needs a SASL security layer, which is not supported",
		string(offer(earlier.key, 1)): "false its answer does not prove that it has the service's key",
	} {
		_, done, err := h.Next([]byte(challenge))
		equal(t, fmt.Sprint(done, err), want)
	}
}

func FuzzForeignBytes(f *testing.F) {
	f.Add(keytabOf(f, "a@A"))
	f.Add([]byte("\x05\x04\x01\xff\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"))
	h, err := newHandshake(anyTicket())
	rig.Check(f, err)
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = newIdentity(withDefaults(), "", Secret{Keytab: data})
		_, done, _ := h.Next(data)
		reply := messages.KDCRepFields{EncPart: types.EncryptedData{Cipher: data}}
		if _, err := openReply(&reply, &messages.KDCReqBody{}, h.key, 0); done || err == nil {
			t.Errorf("got done %v and error %v, want both messages refused", done, err)
		}
	})
}
