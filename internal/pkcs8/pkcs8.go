// Package pkcs8 opens the encrypted private keys (RFC 5958) that OpenSSL and Java write.
//
// It only reads their parameters and calls the standard ciphers. The Go libraries that do this each know a few
// of the schemes, and none of them knows both Java's PBES2 parameters and the schemes of PKCS#12.
package pkcs8

import (
	"bytes"
	"crypto/cipher"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
)

// Decrypt returns these errors.
var (
	// ErrPassword is also what damage to the encrypted bytes looks like.
	ErrPassword    = errors.New("the password is wrong")
	ErrDamaged     = errors.New("the key is damaged")
	ErrUnsupported = errors.New("the key's encryption is not supported")
)

// MaxIterations bounds the time to open a key, which is done for every connection.
const MaxIterations = 5_000_000

// Decrypt turns an EncryptedPrivateKeyInfo into a PrivateKeyInfo. Both are DER.
func Decrypt(der []byte, password string) ([]byte, error) {
	var info struct {
		Scheme    pkix.AlgorithmIdentifier
		Encrypted []byte
	}
	if _, err := asn1.Unmarshal(der, &info); err != nil {
		return nil, ErrDamaged
	}
	derive := derivePBES1
	if info.Scheme.Algorithm.String() == oidPBES2 {
		derive = derivePBES2
	}
	block, iv, err := derive(info.Scheme, password)
	if err != nil {
		return nil, err
	}
	if len(iv) != block.BlockSize() || len(info.Encrypted)%block.BlockSize() != 0 {
		return nil, ErrDamaged
	}
	padded := make([]byte, len(info.Encrypted))
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(padded, info.Encrypted)
	return unpad(padded)
}

// unpad returns the key without its padding. Nothing authenticates it, so only its form shows a wrong password.
func unpad(padded []byte) ([]byte, error) {
	var key struct {
		Version   int
		Algorithm pkix.AlgorithmIdentifier
		Key       []byte
	}
	padding, err := asn1.Unmarshal(padded, &key)
	if err != nil || len(padding) == 0 || bytes.Count(padding, []byte{byte(len(padding))}) != len(padding) {
		return nil, ErrPassword
	}
	return padded[:len(padded)-len(padding)], nil
}

func unsupported(algorithm pkix.AlgorithmIdentifier) error {
	return fmt.Errorf("%w (algorithm %.60s)", ErrUnsupported, algorithm.Algorithm)
}

func readParameters[T any](algorithm pkix.AlgorithmIdentifier) (parameters T, err error) {
	if _, err := asn1.Unmarshal(algorithm.Parameters.FullBytes, &parameters); err != nil {
		return parameters, ErrDamaged
	}
	return parameters, nil
}

func checkIterations(count int) error {
	switch {
	case count < 1:
		return ErrDamaged
	case count > MaxIterations:
		return fmt.Errorf("%w (%d iterations, where the limit is %d)", ErrUnsupported, count, MaxIterations)
	}
	return nil
}
