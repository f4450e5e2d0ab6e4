package keystore

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"

	"kafka_go/internal/pkcs8"
)

var (
	oidPlainContent = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1}
	oidKeyBag       = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 1}
	oidShroudedKey  = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 2}
	oidFriendlyName = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 20}
	oidSHA1         = asn1.ObjectIdentifier{1, 3, 14, 3, 2, 26}
)

// These are the outer layers of a PKCS#12 file (RFC 7292, section 4), which are not encrypted.
type (
	pfx struct {
		Version int
		Safes   plainContent
		MAC     macData `asn1:"optional"`
	}
	plainContent struct {
		Type  asn1.ObjectIdentifier
		Bytes []byte `asn1:"explicit,tag:0"`
	}
	macData struct {
		Digest struct {
			Algorithm pkix.AlgorithmIdentifier
			Sum       []byte
		}
		Salt       []byte
		Iterations int `asn1:"optional,default:1"`
	}
	bag struct {
		Type       asn1.ObjectIdentifier
		Value      asn1.RawValue `asn1:"tag:0"`
		Attributes []attribute   `asn1:"set,optional"`
	}
	attribute struct {
		Type   asn1.ObjectIdentifier
		Values asn1.RawValue
	}
)

// pkcs12File is as much of a store as shows without its password. go-pkcs12 does all the decrypting.
type pkcs12File struct {
	der       []byte
	mac       macData
	keys      []bag           // Each key is encrypted by itself, and so its bag is in view.
	others    []bag           // These are the other bags that are in view.
	encrypted []asn1.RawValue // These safes hold the certificates, as a rule.
}

func parsePKCS12(der []byte) (format, error) {
	var outer pfx
	var safes []asn1.RawValue
	rest, err := asn1.Unmarshal(der, &outer)
	if err == nil {
		_, err = asn1.Unmarshal(outer.Safes.Bytes, &safes)
	}
	if err != nil {
		return nil, whyNotPKCS12(der)
	}
	if outer.MAC.Iterations > pkcs8.MaxIterations {
		return nil, unsupported(fmt.Sprintf("over %d iterations", pkcs8.MaxIterations))
	}
	p := &pkcs12File{der: der[:len(der)-len(rest)], mac: outer.MAC}
	for _, safe := range safes {
		var plain plainContent
		if _, err := asn1.Unmarshal(safe.FullBytes, &plain); err != nil {
			p.encrypted = append(p.encrypted, safe)
			continue
		}
		var bags []bag
		if _, err := asn1.Unmarshal(plain.Bytes, &bags); err != nil {
			return nil, errDamaged
		}
		for _, b := range bags {
			if b.Type.Equal(oidKeyBag) || b.Type.Equal(oidShroudedKey) {
				p.keys = append(p.keys, b)
			} else {
				p.others = append(p.others, b)
			}
		}
	}
	return p, nil
}

func whyNotPKCS12(der []byte) error {
	if _, err := x509.ParseCertificate(der); err == nil {
		return errors.New("it is one certificate in DER, not a store; convert it to PEM with openssl x509 -inform der")
	}
	const indefiniteLength = 0x80
	if len(der) > 1 && der[1] == indefiniteLength {
		return unsupported("BER, as Bouncy Castle writes it")
	}
	return errDamaged
}

func (p *pkcs12File) isSigned() bool { return p.mac.Digest.Sum != nil }

func (p *pkcs12File) keyAliases() (aliases []string) {
	for _, key := range p.keys {
		alias := "one with no alias"
		for _, a := range key.Attributes {
			if a.Type.Equal(oidFriendlyName) {
				_, _ = asn1.Unmarshal(a.Values.Bytes, &alias) // It is only for a message.
			}
		}
		aliases = append(aliases, alias)
	}
	return aliases
}

// withOnlyKey returns the store with key, in PKCS#8, in place of any keys that it has.
func (p *pkcs12File) withOnlyKey(key []byte, password string) ([]byte, error) {
	keyBag := bag{Type: oidKeyBag, Value: asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: key}}
	bags, bagsErr := asn1.Marshal(append(slices.Clone(p.others), keyBag))
	plain, plainErr := asn1.Marshal(plainContent{oidPlainContent, bags})
	safes, safesErr := asn1.Marshal(append(slices.Clone(p.encrypted), asn1.RawValue{FullBytes: plain}))
	if err := errors.Join(bagsErr, plainErr, safesErr); err != nil {
		return nil, errDamaged
	}
	mac := macData{Salt: []byte("unsalted"), Iterations: 1} // The copy never leaves memory.
	mac.Digest.Algorithm.Algorithm = oidSHA1
	mac.Digest.Sum = pkcs8.StoreMAC(safes, password, mac.Salt, mac.Iterations)
	return asn1.Marshal(pfx{Version: 3, Safes: plainContent{oidPlainContent, safes}, MAC: mac})
}
