package pkcs8

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509/pkix"
	"fmt"
	"hash"

	"golang.org/x/crypto/scrypt"
)

const (
	oidPBES2  = "1.2.840.113549.1.5.13"
	oidPBKDF2 = "1.2.840.113549.1.5.12"
	oidScrypt = "1.3.6.1.4.1.11591.4.11"
)

// cbcCiphers lists the ciphers of PBES2 by their object identifiers.
var cbcCiphers = map[string]struct {
	keySize  int
	newBlock func(key []byte) (cipher.Block, error)
}{
	"2.16.840.1.101.3.4.1.2":  {16, aes.NewCipher},
	"2.16.840.1.101.3.4.1.22": {24, aes.NewCipher},
	"2.16.840.1.101.3.4.1.42": {32, aes.NewCipher},
	"1.2.840.113549.3.7":      {24, des.NewTripleDESCipher},
	"1.3.14.3.2.7":            {8, des.NewCipher},
}

// hmacHashes lists the pseudorandom functions of PBKDF2 by their object identifiers.
var hmacHashes = map[string]func() hash.Hash{
	"":                    sha1.New, // The default is left out of the parameters.
	"1.2.840.113549.2.7":  sha1.New,
	"1.2.840.113549.2.8":  sha256.New224,
	"1.2.840.113549.2.9":  sha256.New,
	"1.2.840.113549.2.10": sha512.New384,
	"1.2.840.113549.2.11": sha512.New,
	"1.2.840.113549.2.12": sha512.New512_224,
	"1.2.840.113549.2.13": sha512.New512_256,
}

// derivePBES2 returns the cipher and IV of the scheme that names its parts separately (RFC 8018, section 6.2).
func derivePBES2(scheme pkix.AlgorithmIdentifier, password string) (cipher.Block, []byte, error) {
	parts, err := readParameters[struct{ Derivation, Cipher pkix.AlgorithmIdentifier }](scheme)
	if err != nil {
		return nil, nil, err
	}
	cbc, known := cbcCiphers[parts.Cipher.Algorithm.String()]
	if !known {
		return nil, nil, unsupported(parts.Cipher)
	}
	iv, err := readParameters[[]byte](parts.Cipher)
	if err != nil {
		return nil, nil, err
	}
	var key []byte
	switch parts.Derivation.Algorithm.String() {
	case oidPBKDF2:
		key, err = pbkdf2Key(parts.Derivation, password, cbc.keySize)
	case oidScrypt:
		key, err = scryptKey(parts.Derivation, password, cbc.keySize)
	default:
		err = unsupported(parts.Derivation)
	}
	if err != nil {
		return nil, nil, err
	}
	block, err := cbc.newBlock(key)
	return block, iv, err
}

func pbkdf2Key(derivation pkix.AlgorithmIdentifier, password string, size int) ([]byte, error) {
	p, err := readParameters[struct {
		Salt       []byte
		Iterations int
		KeySize    int                      `asn1:"optional"` // Java writes it, though the cipher implies it.
		Function   pkix.AlgorithmIdentifier `asn1:"optional"`
	}](derivation)
	if err != nil {
		return nil, err
	}
	if err := checkIterations(p.Iterations); err != nil {
		return nil, err
	}
	newHash, known := hmacHashes[p.Function.Algorithm.String()]
	if !known {
		return nil, unsupported(p.Function)
	}
	return pbkdf2.Key(newHash, password, p.Salt, p.Iterations, size)
}

// maxScryptBytes bounds 128·N·r·p, and so both memory and time. OpenSSL's default is 16 MiB.
const maxScryptBytes = 128 << 20

func scryptKey(derivation pkix.AlgorithmIdentifier, password string, size int) ([]byte, error) {
	p, err := readParameters[struct {
		Salt    []byte
		N, R, P int
	}](derivation)
	if err != nil || p.N < 1 || p.R < 1 || p.P < 1 {
		return nil, ErrDamaged
	}
	if p.N > maxScryptBytes/128/p.R/p.P {
		return nil, fmt.Errorf("%w (scrypt with a cost above %d MiB)", ErrUnsupported, maxScryptBytes>>20)
	}
	key, err := scrypt.Key([]byte(password), p.Salt, p.N, p.R, p.P, size)
	if err != nil {
		return nil, ErrDamaged
	}
	return key, nil
}
