package main

import (
	"bufio"
	"bytes"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/segmentio/asm/ascii"

	"kafka_go/format/byteview"
	"kafka_go/internal/message"
)

// printMessage writes a message as labelled rows, or as a line of JSON.
func printMessage(out *bufio.Writer, m message.Readable, asJSON bool) (err error) {
	text := out.AvailableBuffer()
	if asJSON {
		text, err = appendJSONLine(text, m)
	} else {
		text = appendRows(text, &m)
	}
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

// appendJSONLine takes a copy, so that only JSON output moves the message to the heap.
func appendJSONLine(dst []byte, m message.Readable) ([]byte, error) { return m.AppendLine(dst) }

func appendRows(dst []byte, m *message.Readable) []byte {
	dst = appendRow(dst, "topic", byteview.Bytes(m.Topic))
	if m.Partition != nil {
		dst = appendRow(dst, "partition", strconv.AppendInt(nil, int64(*m.Partition), 10))
	}
	if len(m.Key) > 0 {
		dst = appendRow(dst, "key", m.Key)
	}
	for _, header := range m.Headers {
		dst = appendRow(dst, "header", bytes.Join([][]byte{header.Name, header.Value}, []byte("=")))
	}
	return append(appendRow(dst, "value", m.Value), '\n')
}

// appendRow quotes content that would be binary, or would steer a terminal.
func appendRow(dst []byte, label string, content []byte) []byte {
	dst = append(append(dst, label...), "          "[len(label):]...)
	if !isPrintable(content) {
		return append(strconv.AppendQuote(dst, string(content)), '\n')
	}
	return append(append(dst, content...), '\n')
}

func isPrintable(content []byte) bool {
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	return ascii.ValidPrint(content) || utf8.Valid(content) && !bytes.ContainsFunc(content, isControl)
}
