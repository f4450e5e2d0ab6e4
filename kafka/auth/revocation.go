package auth

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"time"
)

// RevocationError is a broker's certificate that tls_crl does not clear.
type RevocationError struct{ What, Fix string }

func (e *RevocationError) Error() string { return e.What }

// revocationLists returns the lists in tls_crl, or none if it is unset.
func (c *TLSConfig) revocationLists() (lists []*x509.RevocationList, err error) {
	if c.CRL == "" {
		return nil, nil
	}
	text, err := readPEM("tls_crl", c.CRL)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "X509 CRL" {
			continue
		}
		list, err := x509.ParseRevocationList(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("tls_crl: %w; want version 2, which openssl ca writes if crlnumber is set", err)
		}
		lists = append(lists, list)
	}
	if lists == nil {
		return nil, errors.New("tls_crl: it holds no revocation list")
	}
	return lists, nil
}

// checkRevocation does as librdkafka does: the broker's own certificate needs a current list from its issuer.
func checkRevocation(chain []*x509.Certificate, lists []*x509.RevocationList) error {
	if lists == nil {
		return nil
	}
	leaf, issuer := chain[0], chain[min(1, len(chain)-1)]
	found, current := false, false
	for _, list := range lists {
		if !bytes.Equal(list.RawIssuer, leaf.RawIssuer) || list.CheckSignatureFrom(issuer) != nil {
			continue
		}
		if slices.ContainsFunc(list.RevokedCertificateEntries, func(entry x509.RevocationListEntry) bool {
			return entry.SerialNumber.Cmp(leaf.SerialNumber) == 0
		}) {
			return &RevocationError{"its certificate has been revoked", "Give the broker a new one."}
		}
		found, current = true, current || list.NextUpdate.IsZero() || time.Now().Before(list.NextUpdate)
	}
	switch name := leaf.Issuer.String(); {
	case !found:
		return &RevocationError{fmt.Sprintf("tls_crl has no list that is signed by %.200q", name), "Add that one."}
	case !current:
		return &RevocationError{fmt.Sprintf("the list of %.200q in tls_crl has expired", name), "Renew it."}
	}
	return nil
}
