package textfile

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"
)

// rereadAfter spares the file system a read for each use of a Secret.
const rereadAfter = time.Second

// Secret is a file that is needed often, and may be replaced at any time. It is safe for concurrent use.
type Secret struct {
	path string

	mu     sync.Mutex
	text   string
	err    error
	readAt time.Time
}

// OpenSecret reads a secret for the first time.
func OpenSecret(path string) (*Secret, error) {
	s := &Secret{path: path}
	s.read()
	if s.err != nil {
		return nil, s.err
	}
	return s, nil
}

// Text returns the file's text, without a line break at its end. If the file has become unusable, it returns the
// last good text, and Err says why.
func (s *Secret) Text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.readAt) >= rereadAfter {
		s.read()
	}
	return s.text
}

// Err returns what was wrong at the last reading. It leaves the path out, which may be a secret in the wrong setting.
func (s *Secret) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *Secret) read() {
	text, err := Read(s.path)
	text = strings.TrimRight(text, "\r\n")
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot read the file that it names: %w", pathErr.Err)
	}
	if err == nil && text == "" {
		err = errors.New("the file is empty")
	}
	s.err, s.readAt = err, time.Now()
	if err == nil {
		s.text = text
	}
}
