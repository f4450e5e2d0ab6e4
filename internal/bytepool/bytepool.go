// Package bytepool recycles byte slices, so that steady traffic makes no garbage.
package bytepool

import (
	"math/bits"
	"sync"
	"unsafe"
)

// There are four sizes to each doubling, so a slice wastes at most a fifth of itself.
const (
	smallestShift = 6
	smallest      = 4 << smallestShift
	classes       = 61 // The largest is 8 MiB. Larger slices are left to the garbage collector.
)

// The pools hold a pointer to the first byte: a slice would be boxed on every Put.
var pools [classes]sync.Pool

func classSize(class int) int { return (4 + class%4) << (smallestShift + class/4) }

// classWithin returns the largest class of at most size bytes.
func classWithin(size int) int {
	shift := bits.Len(uint(size)) - 3
	return (shift-smallestShift)*4 + size>>shift - 4
}

// Get returns an empty slice with room for size bytes.
func Get(size int) []byte {
	class := 0
	if size > smallest {
		class = classWithin(size-1) + 1
	}
	if class >= classes {
		return make([]byte, 0, size)
	}
	if first, ok := pools[class].Get().(*byte); ok {
		return unsafe.Slice(first, classSize(class))[:0]
	}
	return make([]byte, 0, classSize(class))
}

// Put recycles b, which the caller must not touch again.
func Put(b []byte) {
	if cap(b) < smallest {
		return
	}
	if class := classWithin(cap(b)); class < classes {
		pools[class].Put(unsafe.SliceData(b))
	}
}

// Grow returns b with room for extra more bytes, recycling b if it has to move.
func Grow(b []byte, extra int) []byte {
	if cap(b)-len(b) >= extra {
		return b
	}
	return move(b, max(len(b)+extra, 2*len(b)))
}

// Fit returns b in a smaller slice if a third or more of its capacity is unused.
func Fit(b []byte) []byte {
	if cap(b) <= smallest || len(b) > cap(b)/3*2 {
		return b
	}
	return move(b, len(b))
}

func move(b []byte, size int) []byte {
	moved := append(Get(size), b...)
	Put(b)
	return moved
}
