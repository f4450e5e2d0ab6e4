package pkcs8

import (
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// The keys in testdata are opened by the tests of package kafka, which check them against their certificate.

func FuzzDecrypt(f *testing.F) {
	paths, err := filepath.Glob("testdata/supported/*.pem")
	if err != nil || len(paths) == 0 {
		f.Fatalf("got %d keys and error %v, want some keys", len(paths), err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		block, _ := pem.Decode(text)
		f.Add(block.Bytes, "pa55 w0rd#1")
		f.Add(block.Bytes, "")
	}
	f.Fuzz(func(t *testing.T, der []byte, password string) {
		key, err := Decrypt(der, password)
		known := errors.Is(err, ErrPassword) || errors.Is(err, ErrDamaged) || errors.Is(err, ErrUnsupported)
		if opened := err == nil && len(key) > 0; !opened && !known {
			t.Errorf("got %d bytes and error %v, want a key or one of the package's errors", len(key), err)
		}
	})
}
