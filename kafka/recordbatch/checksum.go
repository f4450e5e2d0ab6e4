package recordbatch

import "hash/crc32"

// A batch's checksum starts with its header, which is known last. So the records are summed on
// their own while they are still in the processor's cache, and the two sums are joined. A CRC is a
// polynomial's remainder: joining multiplies the first by x to the power of the second's bits.
// BenchmarkChecksum shows the gain.

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// byteShifts[k] is x to the power of the bits in 2^k bytes. As in the CRC, the top bit stands for x^0.
var byteShifts = func() (powers [32]uint32) {
	power := uint32(1 << (31 - 8))
	for k := range powers {
		powers[k], power = power, multiply(power, power)
	}
	return powers
}()

func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ crc32.Castagnoli&-(b&1)
	}
	return product
}

// joinChecksums returns the CRC-32C of two texts, one after the other, from that of each.
func joinChecksums(first, second uint32, secondSize int) uint32 {
	for k := 0; secondSize>>k > 0; k++ {
		if secondSize>>k&1 != 0 {
			first = multiply(first, byteShifts[k])
		}
	}
	return first ^ second
}

// runningSum is the checksum of the start of a text that grows, and of what was inserted into that.
type runningSum struct {
	sum     uint32
	covered int // This much of the text is summed.
	size    int // This much is summed, with what was inserted.
}

// sumStep is small enough for the first-level cache, and large enough for the fastest code.
const sumStep = 16 << 10

func (r *runningSum) catchUp(text []byte) {
	r.insert(text[r.covered:])
	r.covered = len(text)
}

func (r *runningSum) insert(part []byte) {
	r.sum, r.size = crc32.Update(r.sum, castagnoli, part), r.size+len(part)
}

// after returns the checksum of header and then text.
func (r *runningSum) after(header, text []byte) uint32 {
	sum := joinChecksums(crc32.Checksum(header, castagnoli), r.sum, r.size)
	return crc32.Update(sum, castagnoli, text[r.covered:])
}
