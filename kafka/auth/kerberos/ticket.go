package kerberos

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"time"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/iana/patype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

const (
	wantedLifetime = 24 * time.Hour // The KDC shortens it to what the realm allows.
	maxReferrals   = 10
)

// ticket is one that a KDC gave, with its session key. It never changes.
type ticket struct {
	sealed           messages.Ticket
	key              types.EncryptionKey
	client, service  principal
	renewAt, expires time.Time // Both are by this host's clock.
}

// fresh and valid are false for nil.
func (t *ticket) fresh() bool { return t != nil && time.Now().Before(t.renewAt) }
func (t *ticket) valid() bool { return t != nil && time.Now().Before(t.expires) }

// grantsIn returns the realm whose KDC takes this ticket-granting ticket, or "" for a ticket of another kind.
func (t *ticket) grantsIn() string {
	if parts := t.service.name.NameString; len(parts) == 2 && parts[0] == "krbtgt" {
		return parts[1]
	}
	return ""
}

// present returns an AP-REQ, which shows the ticket and proves that we have its session key.
func (t *ticket) present(authenticator types.Authenticator) ([]byte, error) {
	request, err := messages.NewAPReq(t.sealed, t.key, authenticator)
	if err != nil {
		return nil, err
	}
	return request.Marshal()
}

func newRequest(kind int, service principal, keyTypes []int32) messages.KDCReqFields {
	var nonce [4]byte
	_, _ = rand.Read(nonce[:]) // It never fails.
	return messages.KDCReqFields{PVNO: iana.PVNO, MsgType: kind, ReqBody: messages.KDCReqBody{
		KDCOptions: types.NewKrbFlags(), Realm: service.realm, SName: service.name, EType: keyTypes,
		Till: time.Now().UTC().Add(wantedLifetime), Nonce: int(binary.BigEndian.Uint32(nonce[:]) >> 1),
	}}
}

// openReply decrypts a reply, and checks that it answers the request.
func openReply(
	reply *messages.KDCRepFields, request *messages.KDCReqBody, key types.EncryptionKey, usage uint32,
) (*ticket, error) {
	part := &reply.DecryptedEncPart
	if safely(func() error {
		plain, err := crypto.DecryptEncPart(reply.EncPart, key, usage)
		if err != nil {
			return err
		}
		return part.Unmarshal(plain)
	}) != nil {
		return nil, errWrongKey
	}
	t := &ticket{
		sealed: reply.Ticket, key: part.Key,
		client: principal{reply.CName, reply.CRealm}, service: principal{part.SName, part.SRealm},
	}
	if part.Nonce != request.Nonce || len(t.sealed.SName.NameString) == 0 {
		return nil, errors.New("its reply is for another request")
	}
	start := part.StartTime
	if start.IsZero() {
		start = part.AuthTime
	}
	// The wall clock counts a suspended machine's sleep, as the KDC does. Round drops the monotonic one.
	now, lifetime := time.Now().Round(0), part.EndTime.Sub(start)
	t.renewAt, t.expires = now.Add(lifetime/2), now.Add(lifetime)
	return t, nil
}

// serviceTicket gets a ticket for a service, through as many realms as it takes. If the service's realm is empty,
// the KDCs are left to say where it is (RFC 6806).
func (k *kdcs) serviceTicket(ctx context.Context, cfg config, granting *ticket, service principal) (*ticket, error) {
	for range maxReferrals {
		wanted := principal{service.name, granting.grantsIn()}
		if service.realm == "" || service.realm == wanted.realm {
			service.realm = "" // From here on, any referral is followed.
		} else {
			wanted.name = ticketGranter(service.realm)
		}
		got, err := k.exchange(ctx, cfg, granting, wanted)
		if err != nil {
			return nil, explainService(err, wanted)
		}
		if got.grantsIn() == "" {
			return got, nil
		}
		granting = got
	}
	return nil, explainService(errors.New("the realms refer to each other in a circle"), service)
}

// exchange asks one KDC for one ticket (RFC 4120, section 3.3).
func (k *kdcs) exchange(ctx context.Context, cfg config, granting *ticket, service principal) (*ticket, error) {
	keyTypes := cfg.encryptionTypes("default_tgs_enctypes", aesTypes)
	if len(keyTypes) == 0 {
		return nil, errNoKeyType
	}
	request := messages.TGSReq{KDCReqFields: newRequest(msgtype.KRB_TGS_REQ, service, keyTypes)}
	types.SetFlag(&request.ReqBody.KDCOptions, flags.Canonicalize)
	encoded, err := signRequest(&request, granting)
	if err == nil {
		encoded, err = k.ask(ctx, cfg, service.realm, encoded)
	}
	if err != nil {
		return nil, err
	}
	var reply messages.TGSRep
	if safely(func() error { return reply.Unmarshal(encoded) }) != nil {
		return nil, errNotKDC
	}
	return openReply(&reply.KDCRepFields, &request.ReqBody, granting.key, keyusage.TGS_REP_ENCPART_SESSION_KEY)
}

// signRequest adds the ticket-granting ticket and a checksum, and encodes the request.
func signRequest(request *messages.TGSReq, granting *ticket) ([]byte, error) {
	body, err := request.ReqBody.Marshal()
	if err != nil {
		return nil, err
	}
	cipher, err := crypto.GetEtype(granting.key.KeyType)
	if err != nil {
		return nil, err
	}
	const usage = keyusage.TGS_REQ_PA_TGS_REQ_AP_REQ_AUTHENTICATOR_CHKSUM
	checksum, checksumErr := cipher.GetChecksumHash(granting.key.KeyValue, body, usage)
	authenticator, err := types.NewAuthenticator(granting.client.realm, granting.client.name)
	if err := errors.Join(checksumErr, err); err != nil {
		return nil, err
	}
	authenticator.Cksum = types.Checksum{CksumType: cipher.GetHashID(), Checksum: checksum}
	proof, err := granting.present(authenticator)
	if err != nil {
		return nil, err
	}
	request.PAData = types.PADataSequence{{PADataType: patype.PA_TGS_REQ, PADataValue: proof}}
	return request.Marshal()
}
