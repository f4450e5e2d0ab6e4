package auth

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"kafka_go/internal/textfile"
)

// Secret is a value given in the configuration, or kept in a file that may be replaced at any time.
type Secret struct {
	Value string
	File  string
}

// IsSet reports whether the secret was given either way.
func (s Secret) IsSet() bool { return s != Secret{} }

// String keeps the value out of anything printed by accident.
func (s Secret) String() string { return "[secret]" }

// read returns the secret as it is now. key names its file's setting in errors.
func (s Secret) read(key string) (string, error) {
	if s.File == "" {
		return s.Value, nil
	}
	text, err := readCredential(key, s.File)
	text = strings.TrimRight(text, "\r\n")
	if err == nil && text == "" {
		err = fmt.Errorf("%s: the file is empty", key)
	}
	return text, err
}

func readCredential(key, path string) (string, error) {
	text, err := textfile.Read(path)
	return text, withoutPath(key, err)
}

func readBinaryCredential(key, path string) ([]byte, error) {
	content, err := textfile.ReadBinary(path)
	return content, withoutPath(key, err)
}

// withoutPath leaves the path out of an error: it may be the secret itself, put in the wrong setting.
func withoutPath(key string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: cannot read the file that it names: %w", key, pathErr.Err)
	}
	return err
}
