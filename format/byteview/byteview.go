// Package byteview refers to bytes, and compares them, without copying or allocating.
package byteview

import "unsafe"

// Span is a range of bytes.
type Span struct{ Start, End int }

// SpanIn locates a part that was sliced from whole.
func SpanIn(whole, part []byte) Span {
	start := cap(whole) - cap(part)
	return Span{start, start + len(part)}
}

// Bytes returns s as bytes without copying it, for calls that only read their argument.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// String returns b as a string without copying it, for calls that do not keep their argument.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
