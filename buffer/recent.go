package buffer

import (
	"slices"

	"kafka_go/internal/bytepool"
)

const maxRecentBytes, maxRecentBlocks = 6 << 20, 256

// recentPayloads keeps the last few blocks that were written, so that a writer that is
// keeping up need not read them back. It is guarded by directory.mu.
type recentPayloads struct {
	entries []recentPayload
	bytes   int
}

type recentPayload struct {
	segment *segment
	header  blockHeader
	data    []byte
}

// add takes over data.
func (r *recentPayloads) add(s *segment, h blockHeader, data []byte) {
	r.entries, r.bytes = append(r.entries, recentPayload{s, h, data}), r.bytes+cap(data)
	for r.bytes > maxRecentBytes || len(r.entries) > maxRecentBlocks {
		bytepool.Put(r.remove(0).data)
	}
}

// take hands over a block that has never been read, if it is still here.
func (r *recentPayloads) take(s *segment, offset int64) (h blockHeader, data []byte, ok bool) {
	at := slices.IndexFunc(r.entries, func(e recentPayload) bool { return e.segment == s && e.header.offset == offset })
	if at < 0 {
		return blockHeader{}, nil, false
	}
	entry := r.remove(at)
	return entry.header, entry.data, true
}

func (r *recentPayloads) remove(at int) recentPayload {
	entry := r.entries[at]
	r.entries, r.bytes = slices.Delete(r.entries, at, at+1), r.bytes-cap(entry.data)
	return entry
}
