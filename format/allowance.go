package format

// A message can be far larger than its record: it repeats the tag, the group and the configured key and headers,
// flattening repeats keys, and json_pretty indents. So each record has an allowance in proportion to its size, which
// nothing else in the chunk can reduce. A message that needs more takes the excess from its chunk's two
// reserves.
const (
	// A record's own allowance is ownFactor times its size, and at least minOwn, for each of its topics.
	ownFactor, minOwn = 16, 1 << 10

	// The common reserve is for many small excesses, as when short records share a long OpenTelemetry resource.
	// It is commonFactor times the chunk's size, and at least minCommon.
	commonFactor, minCommon = 32, 64 << 20
	// One message takes at most this fraction of what is left, so that large excesses stop while small ones go on.
	commonFraction, maxCommonExcess = 1024, 64 << 10

	// rareReserve is for the few messages that need more than that.
	rareReserve = 16 << 20
)

// allowance bounds the messages of one chunk. Its answers depend only on the chunk, never on what is cached.
type allowance struct {
	common, rare int // This is what is left of the reserves.

	// These are for the current record.
	own      int
	copies   int  // There is one for each of its topics.
	repeated int  // Flattening has repeated this many bytes of keys so far.
	exceeded bool // Its message is given up.
}

func newAllowance(chunkSize int) allowance {
	return allowance{common: max(commonFactor*chunkSize, minCommon), rare: rareReserve}
}

func (a *allowance) begin(recordSize, copies int) {
	a.own, a.copies, a.repeated, a.exceeded = max(ownFactor*recordSize, minOwn), copies, 0, false
}

func (a *allowance) excessOf(size int) int { return (size - a.own) * a.copies }

func (a *allowance) largestCommonExcess() int { return min(a.common/commonFraction, maxCommonExcess) }

// permits reports whether the current record's message may have size bytes.
func (a *allowance) permits(size int) bool {
	return size <= a.own || a.excessOf(size) <= max(a.largestCommonExcess(), a.rare)
}

// most returns the largest size that permits allows a message with one copy.
func (a *allowance) most() int { return a.own + max(a.largestCommonExcess(), a.rare) }

// check gives the message up if it may not have size bytes, and reports whether to go on with it.
func (a *allowance) check(size int) bool {
	if !a.permits(size) {
		a.exceeded = true
	}
	return !a.exceeded
}

// repeat is check for size more bytes of repeated keys. They are counted, and not the output's length,
// because cached JSON knows how many it stands for.
func (a *allowance) repeat(size int) bool {
	a.repeated += size
	return a.check(a.repeated)
}

// isOwn reports whether a finished message of size bytes may be sent without the reserves.
func (a *allowance) isOwn(size int) bool { return size <= a.own && !a.exceeded }

// useReserves takes the excess of a finished message of size bytes, and reports whether it may be sent.
func (a *allowance) useReserves(size int) bool {
	switch excess := a.excessOf(size); {
	case !a.check(size):
		// The attempt may have written the whole reserve.
		// Halving it bounds the time that such records take together.
		a.rare /= 2
		return false
	case excess <= a.largestCommonExcess():
		a.common -= excess
	default:
		a.rare -= excess
	}
	return true
}
