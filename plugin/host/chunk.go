package host

import (
	"bytes"
	"runtime/debug"
)

// copyChunk is for a host that may unmap a chunk during its flush. It reports false if the host has done so already.
func copyChunk(chunk []byte) (copied []byte, ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil }()
	return bytes.Clone(chunk), true
}
