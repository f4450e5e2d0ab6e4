package pkcs8

import (
	"crypto"
	"crypto/cipher"
	"crypto/des"
	"crypto/hmac"
	_ "crypto/md5" // This makes crypto.MD5 usable.
	"crypto/x509/pkix"
	"encoding/binary"
	"slices"
	"unicode/utf16"
)

// These are the older schemes, in which one identifier names both the hash and the cipher.
const (
	oidMD5AndDES              = "1.2.840.113549.1.5.3"
	oidSHA1AndDES             = "1.2.840.113549.1.5.10"
	oidSHA1AndTripleDES       = "1.2.840.113549.1.12.1.3"
	oidSHA1AndTwoKeyTripleDES = "1.2.840.113549.1.12.1.4"
)

// pbeParameters are those of every older scheme.
type pbeParameters struct {
	Salt       []byte
	Iterations int
}

// derivePBES1 returns the cipher and IV of an older scheme, of PKCS#5 or PKCS#12.
func derivePBES1(scheme pkix.AlgorithmIdentifier, password string) (cipher.Block, []byte, error) {
	var derive func(pbeParameters, string) (cipher.Block, []byte, error)
	switch scheme.Algorithm.String() {
	case oidMD5AndDES:
		derive = singleDES(crypto.MD5)
	case oidSHA1AndDES:
		derive = singleDES(crypto.SHA1)
	case oidSHA1AndTripleDES:
		derive = tripleDES(3)
	case oidSHA1AndTwoKeyTripleDES:
		derive = tripleDES(2)
	default:
		return nil, nil, unsupported(scheme)
	}
	p, err := readParameters[pbeParameters](scheme)
	if err != nil {
		return nil, nil, err
	}
	if err := checkIterations(p.Iterations); err != nil {
		return nil, nil, err
	}
	return derive(p, password)
}

const desKeySize = 8

// singleDES follows RFC 8018, section 6.1: one digest gives both the key and the IV.
func singleDES(hash crypto.Hash) func(pbeParameters, string) (cipher.Block, []byte, error) {
	return func(p pbeParameters, password string) (cipher.Block, []byte, error) {
		digest := rehash(hash, append([]byte(password), p.Salt...), p.Iterations)
		block, err := des.NewCipher(digest[:desKeySize])
		return block, digest[desKeySize:][:des.BlockSize], err
	}
}

// tripleDES follows RFC 7292, appendix C. With two keys, the first serves as the third too.
func tripleDES(keys int) func(pbeParameters, string) (cipher.Block, []byte, error) {
	const forKey, forIV = 1, 2
	return func(p pbeParameters, password string) (cipher.Block, []byte, error) {
		key := pkcs12Bytes(p, password, forKey, keys*desKeySize)
		block, err := des.NewTripleDESCipher(repeatTo(key, 3*desKeySize))
		return block, pkcs12Bytes(p, password, forIV, des.BlockSize), err
	}
}

// StoreMAC signs the content of a PKCS#12 store, with SHA-1 and a key that is derived as for 3DES.
func StoreMAC(content []byte, password string, salt []byte, iterations int) []byte {
	const forMAC = 3
	mac := hmac.New(crypto.SHA1.New, pkcs12Bytes(pbeParameters{salt, iterations}, password, forMAC, crypto.SHA1.Size()))
	mac.Write(content)
	return mac.Sum(nil)
}

// pkcs12Bytes derives size bytes for one purpose, as RFC 7292 does in appendix B.2.
func pkcs12Bytes(p pbeParameters, password string, purpose byte, size int) []byte {
	const blockSize = 64 // This is the block size of SHA-1.
	inWholeBlocks := func(b []byte) []byte { return repeatTo(b, (len(b)+blockSize-1)/blockSize*blockSize) }
	var wide []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		wide = binary.BigEndian.AppendUint16(wide, unit)
	}
	prefix, input := repeatTo([]byte{purpose}, blockSize), slices.Concat(inWholeBlocks(p.Salt), inWholeBlocks(wide))
	var derived []byte
	for len(derived) < size {
		digest := rehash(crypto.SHA1, slices.Concat(prefix, input), p.Iterations)
		derived = append(derived, digest...)
		addend := repeatTo(digest, blockSize)
		for block := range slices.Chunk(input, blockSize) {
			addPlusOne(block, addend)
		}
	}
	return derived[:size]
}

// addPlusOne adds addend and 1 to sum. Both are big-endian numbers of one length, and the last carry is dropped.
func addPlusOne(sum, addend []byte) {
	carry := 1
	for i := range slices.Backward(sum) {
		carry += int(sum[i]) + int(addend[i])
		sum[i], carry = byte(carry), carry>>8
	}
}

// rehash hashes data, then that digest, and so on, count times in all.
func rehash(hash crypto.Hash, data []byte, count int) []byte {
	h, digest := hash.New(), make([]byte, 0, hash.Size())
	for range count {
		h.Reset()
		h.Write(data)
		data = h.Sum(digest)
	}
	return data
}

func repeatTo(pattern []byte, size int) []byte {
	repeated := make([]byte, size)
	for i := range repeated {
		repeated[i] = pattern[i%len(pattern)]
	}
	return repeated
}
