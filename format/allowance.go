package format

// A message can be far larger than its record: it repeats the tag, the group and the configured key and headers,
// flattening repeats keys, and json_pretty indents. So each record has an allowance in proportion to its size, which
// nothing else in the chunk can reduce. A message that needs more borrows from its chunk's two reserves.
const (
	// A record's own allowance is ownFactor times its size, and at least minOwn, for each of its topics.
	ownFactor, minOwn = 16, 1 << 10

	// The common reserve is for many small loans, as when short records share a long OpenTelemetry resource.
	// It is commonFactor times the chunk's size, and at least minCommon.
	commonFactor, minCommon = 32, 64 << 20
	// A loan from it is at most this fraction of what is left, so that large loans stop while small ones go on.
	commonFraction, maxCommonLoan = 1024, 64 << 10

	// rareReserve is for the few messages that need more than that.
	rareReserve = 16 << 20
)

// allowance bounds the messages of one chunk. Its answers depend only on the chunk, never on what is cached.
type allowance struct {
	common, rare int // what is left of the reserves

	// For the current record:
	own      int
	copies   int  // one for each of its topics
	repeated int  // the bytes of keys that flattening has repeated so far
	exceeded bool // its message is given up
}

func newAllowance(chunkSize int) allowance {
	return allowance{common: max(commonFactor*chunkSize, minCommon), rare: rareReserve}
}

func (a *allowance) begin(recordSize, copies int) {
	a.own, a.copies, a.repeated, a.exceeded = max(ownFactor*recordSize, minOwn), copies, 0, false
}

func (a *allowance) loanFor(size int) int { return (size - a.own) * a.copies }

func (a *allowance) largestCommonLoan() int { return min(a.common/commonFraction, maxCommonLoan) }

// permits reports whether the current record's message may have size bytes.
func (a *allowance) permits(size int) bool {
	return size <= a.own || a.loanFor(size) <= max(a.largestCommonLoan(), a.rare)
}

// check gives the message up if it may not have size bytes, and reports whether to go on with it.
func (a *allowance) check(size int) bool {
	if !a.permits(size) {
		a.exceeded = true
	}
	return !a.exceeded
}

// repeat is check for size more bytes of repeated keys. They are counted, and not the output's length,
// because a stencil or a memo knows how many it stands for.
func (a *allowance) repeat(size int) bool {
	a.repeated += size
	return a.check(a.repeated)
}

// isOwn reports whether a finished message of size bytes may be sent with no loan.
func (a *allowance) isOwn(size int) bool { return size <= a.own && !a.exceeded }

// borrow takes the loan that a finished message of size bytes needs, and reports whether it may be sent.
func (a *allowance) borrow(size int) bool {
	switch loan := a.loanFor(size); {
	case !a.check(size):
		// The attempt may have written the whole reserve. Halving it bounds the time that such records take together.
		a.rare /= 2
		return false
	case loan <= a.largestCommonLoan():
		a.common -= loan
	default:
		a.rare -= loan
	}
	return true
}
