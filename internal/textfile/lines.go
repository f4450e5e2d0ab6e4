package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
)

// Lines yields the lines of a text, decoded as by Decode and without their LF or CRLF. Each is valid until the next.
// An error ends them, as does a line of more than limit bytes.
//
// bufio.Scanner would search a long line from its start again after every read.
func Lines(r io.Reader, limit int) iter.Seq2[[]byte, error] {
	const readSize = 64 << 10
	return func(yield func([]byte, error) bool) {
		// The decoder asks for little at a time, so the inner buffer saves system calls.
		in := bufio.NewReaderSize(Decode(bufio.NewReaderSize(r, readSize)), readSize)
		var long []byte
		for number := 1; ; number++ {
			line, err := in.ReadSlice('\n')
			if errors.Is(err, bufio.ErrBufferFull) {
				long = append(long[:0], line...)
				for errors.Is(err, bufio.ErrBufferFull) && len(long) <= limit+len("\r") {
					line, err = in.ReadSlice('\n')
					long = append(long, line...)
				}
				line = long
			}
			text := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
			switch {
			case len(text) > limit || errors.Is(err, bufio.ErrBufferFull):
				yield(nil, fmt.Errorf("line %d is longer than %d MiB", number, limit>>20))
				return
			case err != nil && !errors.Is(err, io.EOF):
				yield(nil, err)
				return
			case len(line) == 0 || !yield(text, nil) || err != nil:
				return
			}
		}
	}
}
