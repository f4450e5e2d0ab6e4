// Package textfile reads text as editors save it.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the limit for a file that is read whole: a configuration, a certificate or a secret.
const MaxSize = 16 << 20

// Decode strips a byte-order mark, and converts UTF-16 that has one. Other bytes pass unchanged.
func Decode(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// Read returns a file's text.
func Read(path string) (string, error) {
	text, err := read(path, Decode)
	return string(text), err
}

// ReadBinary returns a file's bytes as they are, within the same limit.
func ReadBinary(path string) ([]byte, error) {
	return read(path, func(r io.Reader) io.Reader { return r })
}

func read(path string, decode func(io.Reader) io.Reader) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(decode(f), MaxSize+1))
	if len(content) > MaxSize {
		err = &os.PathError{Op: "read", Path: path, Err: fmt.Errorf("the file is larger than %d MiB", MaxSize>>20)}
	}
	return content, errors.Join(err, f.Close())
}
