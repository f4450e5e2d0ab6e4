package buffer

import (
	"slices"
	"sync"

	"kafka_go/internal/bytepool"
)

const maxRecentBytes, maxRecentBlocks = 6 << 20, 256

// recentPayloads keeps the last few payloads that were written, so that a writer that is
// keeping up need not read them back.
type recentPayloads struct {
	mu      sync.Mutex
	entries []recentPayload
	bytes   int
}

type recentPayload struct {
	position Position // unique in the directory, since segments are numbered across topics
	data     []byte
}

// add takes over data.
func (r *recentPayloads) add(position Position, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries, r.bytes = append(r.entries, recentPayload{position, data}), r.bytes+cap(data)
	for r.bytes > maxRecentBytes || len(r.entries) > maxRecentBlocks {
		bytepool.Put(r.remove(0))
	}
}

// take hands over a block's payload, or returns nil.
func (r *recentPayloads) take(position Position) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at := slices.IndexFunc(r.entries, func(e recentPayload) bool { return e.position == position }); at >= 0 {
		return r.remove(at)
	}
	return nil
}

func (r *recentPayloads) remove(at int) []byte {
	data := r.entries[at].data
	r.entries, r.bytes = slices.Delete(r.entries, at, at+1), r.bytes-cap(data)
	return data
}
