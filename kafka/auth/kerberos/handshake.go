package kerberos

import (
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Handshake is the client's side of SASL's GSSAPI mechanism (RFC 4752), for one connection.
type Handshake struct {
	First  []byte // This is the first token.
	Ticket string // This says who logs in to what.

	// The key is new for each handshake, so a broker's answer cannot be one that was recorded earlier.
	key      types.EncryptionKey
	sequence uint64
}

// tokenPrefix is Kerberos's object identifier in DER, and then the mark of an AP-REQ (RFC 4121, section 4.1).
const tokenPrefix = "\x06\x09\x2a\x86\x48\x86\xf7\x12\x01\x02\x02" + "\x01\x00"

func newHandshake(t *ticket) (*Handshake, error) {
	authenticator, err := types.NewAuthenticator(t.client.realm, t.client.name)
	if err == nil {
		err = authenticator.GenerateSeqNumberAndSubKey(t.key.KeyType, len(t.key.KeyValue))
	}
	if err != nil {
		return nil, err
	}
	// This "checksum" holds the size of the channel bindings, zeros for none, and the context's flags.
	const bindingsSize = 16
	checksum := append(binary.LittleEndian.AppendUint32(nil, bindingsSize), make([]byte, bindingsSize)...)
	checksum = binary.LittleEndian.AppendUint32(checksum, gssapi.ContextFlagInteg|gssapi.ContextFlagConf)
	authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: checksum}
	request, err := t.present(authenticator)
	if err != nil {
		return nil, err
	}
	first, err := asn1.Marshal(asn1.RawValue{
		Class: asn1.ClassApplication, IsCompound: true, Bytes: slices.Concat([]byte(tokenPrefix), request),
	})
	return &Handshake{
		First: first, Ticket: fmt.Sprintf("a ticket of %.200s for %.200s", t.client, t.service),
		key: authenticator.SubKey, sequence: uint64(authenticator.SeqNumber),
	}, err
}

// noSecurityLayer is the only choice that Kafka supports. It leaves any protection of the records to TLS.
const noSecurityLayer = 1

// Next verifies the broker's offer of security layers, which proves that it could open the ticket, and answers it.
func (h *Handshake) Next(challenge []byte) (token []byte, done bool, err error) {
	if len(challenge) == 0 { // Some brokers take the ticket in one round, and make their offer in the next.
		return []byte{}, false, nil
	}
	var offer gssapi.WrapToken
	if safely(func() error {
		if err := offer.Unmarshal(challenge, true); err != nil {
			return err
		}
		_, err := offer.Verify(h.key, keyusage.GSSAPI_ACCEPTOR_SEAL)
		return err
	}) != nil {
		return nil, false, errors.New("its answer does not prove that it has the service's key")
	}
	if len(offer.Payload) != 4 || offer.Payload[0]&noSecurityLayer == 0 {
		return nil, false, errors.New("it needs a SASL security layer, which is not supported")
	}
	answer := gssapi.WrapToken{EC: offer.EC, SndSeqNum: h.sequence, Payload: []byte{noSecurityLayer, 0, 0, 0}}
	if err := answer.SetCheckSum(h.key, keyusage.GSSAPI_INITIATOR_SEAL); err != nil {
		return nil, false, err
	}
	token, err = answer.Marshal()
	return token, true, err
}
