package buffer

// Run is consecutive records of one block that the reader has taken. Exactly one of its Deliver, Divert, Discard,
// PutBack and Postpone ends that. If none does, closing the reader puts the records back.
type Run struct {
	Block        *Block
	first, count int32
}

// Len returns the number of records.
func (r Run) Len() int { return int(r.count) }

// Part returns count records from the i'th on, for a run that is being taken apart.
func (r Run) Part(i, count int) Run { return Run{r.Block, r.first + int32(i), int32(count)} }

// Join adds next to the run if it follows directly, and reports whether it did.
func (r *Run) Join(next Run) bool {
	if r.Block != next.Block || r.first+r.count != next.first {
		return false
	}
	r.count += next.count
	return true
}

// Deliver settles records that Kafka has acknowledged.
func (r Run) Deliver() {
	r.settle()
	r.Block.delivered += r.Len()
}

// Divert settles records that another topic has acknowledged. The caller counts them.
func (r Run) Divert() {
	r.Discard(false)
	r.Block.diverted += r.Len()
}

// Discard settles records that will not be delivered. The caller counts them.
// If they are lost against the user's wishes, the chunk's receipt fails.
func (r Run) Discard(lost bool) {
	r.settle()
	r.Block.discarded += r.Len()
	r.Block.failed = r.Block.failed || lost
}

// PutBack frees the records, and rewinds their backlog so that they are read again.
func (r Run) PutBack() {
	r.release()
	r.Block.backlog.rewind(r.Block.Position)
}

// Postpone frees the records, and leaves it to a bookmark to come back for them.
func (r Run) Postpone(mark *Bookmark) {
	r.release()
	mark.Add(r.Block)
}

func (r Run) settle() {
	r.Block.settled.setRange(int(r.first), r.Len())
	r.Block.taken -= r.Len()
	r.Block.touch()
}

func (r Run) release() {
	for i := r.first; i < r.first+r.count; i++ {
		r.Block.claimed.clear(int(i))
	}
	r.Block.taken -= r.Len()
	r.Block.touch()
}

// Bookmark is the first block of a backlog whose records were left for later. The zero value marks nothing.
type Bookmark struct {
	position Position
	isSet    bool
}

// IsSet reports whether some records were left.
func (b *Bookmark) IsSet() bool { return b.isSet }

// Add notes that some of a block's records are left for later.
func (b *Bookmark) Add(block *Block) {
	if !b.isSet || block.Position < b.position {
		b.position, b.isSet = block.Position, true
	}
}
