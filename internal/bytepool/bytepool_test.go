package bytepool

import "testing"

func TestSizes(t *testing.T) {
	for size := smallest; size < 20<<20; size += size/7 + 1 {
		Put(make([]byte, size+3)) // A slice that append has grown may have any capacity.
		if b := Get(size); len(b) != 0 || cap(b) < size || cap(b) > size+size/4 {
			t.Fatalf("Get(%d) has length %d and capacity %d, want 0 and up to a quarter more", size, len(b), cap(b))
		}
	}
}
