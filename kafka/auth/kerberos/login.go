package kerberos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/iana/patype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"kafka_go/kafka/diagnosis"
)

var (
	errWrongKey  = errors.New("the key does not open the KDC's reply")
	errNoKeyType = errors.New("no encryption type is in common")
)

// logIn gets a ticket-granting ticket, as kinit does (RFC 4120, section 3.1).
func (k *kdcs) logIn(ctx context.Context, cfg config, id *identity) (*ticket, error) {
	// The KDC takes the first type that it has a key for. The others may still serve for the session key.
	allowed := cfg.encryptionTypes("default_tkt_enctypes", supportedTypes)
	usable := slices.DeleteFunc(slices.Clone(allowed), func(keyType int32) bool { return !id.has(keyType) })
	if len(usable) == 0 {
		return nil, errNoKeyType
	}
	offered := slices.Concat(usable, slices.DeleteFunc(allowed, id.has))
	request := messages.ASReq{
		KDCReqFields: newRequest(msgtype.KRB_AS_REQ, principal{ticketGranter(id.realm), id.realm}, offered),
	}
	request.ReqBody.CName = id.name
	send := func() ([]byte, error) {
		encoded, err := request.Marshal()
		if err != nil {
			return nil, err
		}
		return k.ask(ctx, cfg, id.realm, encoded)
	}

	var described []types.ETypeInfo2Entry
	encoded, err := send()
	if refusal, _ := errors.AsType[messages.KRBError](err); refusal.ErrorCode == errorcode.KDC_ERR_PREAUTH_REQUIRED {
		var hints types.PADataSequence
		_ = safely(func() error { return hints.Unmarshal(refusal.EData) }) // Without hints, the defaults are tried.
		described = describedKeys(hints)
		if request.PAData, err = preauthenticate(id, described, usable); err == nil {
			encoded, err = send()
		}
	}
	if err != nil {
		return nil, err
	}

	var reply messages.ASRep
	if safely(func() error { return reply.Unmarshal(encoded) }) != nil {
		return nil, errNotKDC
	}
	if !slices.Contains(usable, reply.EncPart.EType) {
		return nil, errNoKeyType
	}
	key, err := chooseKey(id, append(describedKeys(reply.PAData), described...), []int32{reply.EncPart.EType})
	if err != nil {
		return nil, err
	}
	granting, err := openReply(&reply.KDCRepFields, &request.ReqBody, key, keyusage.AS_REP_ENCPART)
	if err != nil {
		return nil, err
	}
	if granting.grantsIn() != id.realm { // Active Directory answers for a realm in any case, but under its own name.
		return nil, problem(diagnosis.CauseAuthentication,
			fmt.Sprintf("the KDC answers for %.100s with a ticket for %.200s", id.realm, granting.service),
			"Spell the realm as the KDC does, in sasl_kerberos_principal and sasl_kerberos_config.")
	}
	// A KDC that asks for no preauthentication has not seen our clock.
	if ahead := time.Since(reply.DecryptedEncPart.AuthTime); ahead.Abs() > cfg.clockSkew() {
		return nil, clockSkew(ahead)
	}
	return granting, nil
}

// describedKeys returns the types and salts of the principal's keys, as far as the KDC tells them.
func describedKeys(hints []types.PAData) (described types.ETypeInfo2) {
	for _, hint := range hints {
		if hint.PADataType == patype.PA_ETYPE_INFO2 {
			_ = safely(func() error { return described.Unmarshal(hint.PADataValue) }) // As above.
		}
	}
	return described
}

// chooseKey returns the first of the described keys that is usable.
func chooseKey(id *identity, described []types.ETypeInfo2Entry, usable []int32) (types.EncryptionKey, error) {
	if len(described) == 0 {
		return id.key(types.ETypeInfo2Entry{EType: usable[0]})
	}
	for _, entry := range described {
		if slices.Contains(usable, entry.EType) {
			return id.key(entry)
		}
	}
	return types.EncryptionKey{}, errNoKeyType
}

// preauthenticate proves the key by encrypting the time with it.
func preauthenticate(id *identity, described []types.ETypeInfo2Entry, usable []int32) (types.PADataSequence, error) {
	key, err := chooseKey(id, described, usable)
	if err != nil {
		return nil, err
	}
	now, err := types.GetPAEncTSEncAsnMarshalled()
	if err != nil {
		return nil, err
	}
	encrypted, err := crypto.GetEncryptedData(now, key, keyusage.AS_REQ_PA_ENC_TIMESTAMP, 0)
	if err != nil {
		return nil, errWrongKey
	}
	proof, err := encrypted.Marshal()
	return types.PADataSequence{{PADataType: patype.PA_ENC_TIMESTAMP, PADataValue: proof}}, err
}
