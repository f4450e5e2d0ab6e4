package buffer

import (
	"os"
	"strings"
)

const (
	// standbyFile is there while the output sends to its standby cluster.
	standbyFile = "STANDBY"
	// onStandby is added to a block's partition count if that is the standby's. To a release that knows of no
	// standby the sum is more partitions than any topic has, so it hashes the keys afresh.
	onStandby = 1 << 30
)

// StandbyMark returns what MarkStandby last left in the directory, in this run or an earlier one.
func (b *Buffer) StandbyMark() string {
	if b.disk == nil {
		return ""
	}
	text, _ := os.ReadFile(b.disk.join(standbyFile)) // Without it, the output only begins on the first cluster.
	return strings.TrimSuffix(string(text), "\n")
}

// MarkStandby keeps a line that says which standby is in use. An empty one says that none is.
// A buffer in memory keeps nothing.
func (b *Buffer) MarkStandby(mark string) {
	if b.disk == nil || b.StandbyMark() == mark {
		return
	}
	var err error
	if path := b.disk.join(standbyFile); mark == "" {
		err = os.Remove(path)
	} else {
		err = os.WriteFile(path, []byte(mark+"\n"), privateFile)
	}
	if err != nil {
		b.log.Warnf("cannot note in buffer_dir which cluster is in use, so a restart may begin on the other: %v", err)
	}
}

// SpreadOnStandby is Spread for the standby cluster. A count that the block has from one cluster means nothing
// on the other: there it would send a key's older records to another partition than its newer ones.
func (k *Block) SpreadOnStandby(partitions int) int {
	if k.spread <= onStandby || int(k.spread-onStandby) > partitions {
		k.spread = onStandby + int32(partitions)
	}
	return int(k.spread - onStandby)
}
