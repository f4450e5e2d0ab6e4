package format

import "math/bits"

// A retried chunk may give other bytes than before, as under a new schema. So that the pipeline can still tell which
// of its sets are queued, each has a digest of which of the chunk's records it holds.

// noteMember adds the chunk's record with this number to the digests of its sets.
func (o *output) noteMember(targets []int, number uint64) {
	const odd = 0x9e3779b97f4a7c15
	for _, target := range targets {
		members := &o.sets[target].Members
		*members = bits.RotateLeft64((*members+number+1)*odd, 29)
	}
}

// emptyMembers returns the digests of the sets whose records were all left out, by topic. Call it before take.
func (o *output) emptyMembers() (byTopic map[string]uint64) {
	for _, set := range o.sets {
		if set.Count > 0 || set.Members == 0 {
			continue
		}
		if byTopic == nil {
			byTopic = map[string]uint64{}
		}
		byTopic[set.Topic] = set.Members
	}
	return byTopic
}
