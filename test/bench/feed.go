package main

import (
	"fmt"
	"time"

	"kafka_go/test/workload"
)

// feed is generated input: messages for the forward input, sent in rounds.
type feed struct {
	name    string
	records int // One run sends this many.
	perSend int
	tags    int
	// pace, if set, is the pause after each round of all the tags, so that chunks stay small.
	pace     time.Duration
	generate workload.Generator
	// chunk makes a send's records. If nil, they have no event metadata and no group.
	chunk func(source *workload.Source, tag, records int) []byte

	sends []send
}

type send struct {
	tag   string
	chunk []byte
}

// distinctBytes is how much input is generated before it repeats: far more than a batch or a cache holds.
const distinctBytes = 48 << 20

func (w *feed) prepare(seed uint64) {
	source := workload.New(seed, w.generate)
	if w.chunk == nil {
		w.chunk = (*workload.Source).Chunk
	}
	for size := 0; len(w.sends)*w.perSend < w.records && (size < distinctBytes || len(w.sends)%w.tags != 0); {
		tag := len(w.sends) % w.tags
		next := send{fmt.Sprintf("kube.app-%d", tag), w.chunk(source, tag, w.perSend)}
		w.sends, size = append(w.sends, next), size+len(next.chunk)
	}
}
