package buffer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"time"

	"kafka_go/internal/message"
)

// A segment file is a run of one topic's blocks, each a header, a progress area and a payload.
// Only the progress area is ever rewritten. docs/disk-format.md has the layout.

const (
	blockMagic    = "KGB1"
	fixedHeader   = 25 // It ends with the topic's length.
	checksumSize  = 4
	longestHeader = fixedHeader + 255 + checksumSize

	shortestRecord = 2 // That is an empty one in an export request.

	scanWindow = 64 << 10
	readWindow = 4 << 10
)

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// segment is the index entry for one file. Nothing is kept per block, so memory does not grow with them.
type segment struct {
	number uint32
	// salt seeds the header checksums, so that a record's text cannot pose as a block to the
	// search for the next header after damage.
	salt  uint32
	topic string
	base  Position // This is the position of its first byte.

	// These are guarded by directory.mu.
	size           int64 // The blocks that can be read end here.
	settledTo      int64 // No block before this offset needs reading.
	written        int64 // This many records are in those blocks.
	records        int64 // This many of them are not settled.
	punched        int64 // This many were settled when their space was last freed.
	oldest, newest time.Time
	emptySince     time.Time
	sealed         bool // It takes no more blocks.
	writing        bool // A block is being added, so it must not be deleted.
	visited        bool // The writer has begun to read it.

	// These belong to the writer.
	held map[int64]*heldBlock // The key is the block's offset.
	gaps []gap
}

const segmentNames = "%08x-%08x.seg"

func (s *segment) name() string { return fmt.Sprintf(segmentNames, s.number, s.salt) }

func parseSegmentName(name string) (*segment, bool) {
	s := &segment{sealed: true}
	_, err := fmt.Sscanf(name, segmentNames, &s.number, &s.salt)
	return s, err == nil && s.name() == name
}

func (s *segment) position(offset int64) Position { return s.base + Position(offset) }
func (s *segment) offset(position Position) int64 { return int64(position - s.base) }

// blockHeader is a decoded header and the place it was read from.
type blockHeader struct {
	offset      int64
	topic       string
	count       int
	payloadSize int64
	accepted    time.Time
	payloadSum  uint32
}

func headerSize(topic string) int64 { return int64(fixedHeader + len(topic) + checksumSize) }

func progressSize(count int) int { return 4 + bitmapSize(count) + checksumSize }

func blockSize(set *message.Set) int64 {
	return headerSize(set.Topic) + int64(progressSize(set.Count)+len(set.Data))
}

func (h *blockHeader) progressAt() int64 { return h.offset + headerSize(h.topic) }
func (h *blockHeader) payloadAt() int64  { return h.progressAt() + int64(progressSize(h.count)) }
func (h *blockHeader) end() int64        { return h.payloadAt() + h.payloadSize }

// appendBlockStart appends the header and the blank progress area that precede set.Data.
func appendBlockStart(dst []byte, set *message.Set, accepted time.Time, salt uint32) []byte {
	start := len(dst)
	dst = append(dst, blockMagic...)
	dst = order.AppendUint32(dst, uint32(set.Count))
	dst = order.AppendUint32(dst, uint32(len(set.Data)))
	dst = order.AppendUint64(dst, uint64(accepted.UnixNano()))
	dst = order.AppendUint32(dst, crc32.Checksum(set.Data, castagnoli))
	dst = append(append(dst, byte(len(set.Topic))), set.Topic...)
	dst = order.AppendUint32(dst, crc32.Update(salt, castagnoli, dst[start:]))
	return append(dst, make([]byte, progressSize(set.Count))...)
}

func appendProgress(dst []byte, block *Block) []byte {
	start := len(dst)
	dst = append(order.AppendUint32(dst, uint32(block.spread)), block.settled...)
	return order.AppendUint32(dst, crc32.Checksum(dst[start:], castagnoli))
}

var (
	errTorn      = errors.New("the file ends inside a block")
	errBadHeader = errors.New("no valid block header")
)

// segmentReader reads headers through a window, so that tiny blocks do not cost a system call each.
type segmentReader struct {
	file      io.ReaderAt
	size      int64
	salt      uint32
	readAhead int
	window    []byte
	windowAt  int64
	topic     string // This is the last one read, to save allocating it again.
}

// peek returns n bytes at offset, or fewer if the file ends first.
func (r *segmentReader) peek(offset int64, n int) ([]byte, error) {
	n = int(max(min(int64(n), r.size-offset), 0))
	if offset < r.windowAt || offset+int64(n) > r.windowAt+int64(len(r.window)) {
		want := max(n, r.readAhead)
		if cap(r.window) < want {
			r.window = make([]byte, want)
		}
		got, err := r.file.ReadAt(r.window[:max(min(int64(want), r.size-offset), 0)], offset)
		r.window, r.windowAt = r.window[:got], offset
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	rest := r.window[offset-r.windowAt:]
	return rest[:min(n, len(rest))], nil
}

func (r *segmentReader) header(offset int64) (blockHeader, error) {
	b, err := r.peek(offset, longestHeader)
	if err != nil {
		return blockHeader{}, err
	}
	if !bytes.HasPrefix([]byte(blockMagic), b[:min(len(b), len(blockMagic))]) {
		return blockHeader{}, errBadHeader
	}
	if len(b) < fixedHeader {
		return blockHeader{}, errTorn
	}
	sumAt := fixedHeader + int(b[fixedHeader-1])
	if len(b) < sumAt+checksumSize {
		return blockHeader{}, errTorn
	}
	if order.Uint32(b[sumAt:]) != crc32.Update(r.salt, castagnoli, b[:sumAt]) {
		return blockHeader{}, errBadHeader
	}
	if topic := b[fixedHeader:sumAt]; string(topic) != r.topic {
		r.topic = string(topic)
	}
	h := blockHeader{
		offset: offset, topic: r.topic, count: int(order.Uint32(b[4:])), payloadSize: int64(order.Uint32(b[8:])),
		accepted: time.Unix(0, int64(order.Uint64(b[12:]))), payloadSum: order.Uint32(b[20:]),
	}
	if h.payloadSize > math.MaxInt32 || int64(order.Uint32(b[4:])) > h.payloadSize/shortestRecord {
		// No release writes such a block, and its sizes must not decide an allocation.
		return blockHeader{}, errBadHeader
	}
	if h.end() > r.size {
		return h, errTorn
	}
	return h, nil
}

// progress returns what is settled, valid until the next read. An area that fails its checksum,
// as a blank or half-written one does, says that nothing is: the records are sent again, never skipped.
func (r *segmentReader) progress(h *blockHeader) (settled bitmap, spread int32, err error) {
	size := progressSize(h.count)
	b, err := r.peek(h.progressAt(), size)
	sumAt := size - checksumSize
	if len(b) == size && order.Uint32(b[sumAt:]) == crc32.Checksum(b[:sumAt], castagnoli) {
		return b[4:sumAt], int32(order.Uint32(b)), nil
	}
	return nil, 0, err
}

// payload fills dst, which has the payload's length, and reports whether it is intact.
func (r *segmentReader) payload(h *blockHeader, dst []byte) (bool, error) {
	if at := h.payloadAt() - r.windowAt; at >= 0 && at+h.payloadSize <= int64(len(r.window)) {
		copy(dst, r.window[at:])
	} else if _, err := r.file.ReadAt(dst, h.payloadAt()); errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return crc32.Checksum(dst, castagnoli) == h.payloadSum, nil
}

// verify reports whether a payload is intact, without holding it in memory.
func (r *segmentReader) verify(h *blockHeader) (bool, error) {
	sum := crc32.New(castagnoli)
	read, err := io.Copy(sum, io.NewSectionReader(r.file, h.payloadAt(), h.payloadSize))
	return err == nil && read == h.payloadSize && sum.Sum32() == h.payloadSum, err
}

// nextHeader returns the offset of the first valid header after offset, or the file's size.
func (r *segmentReader) nextHeader(offset int64) (int64, error) {
	for offset++; ; offset++ {
		b, err := r.peek(offset, r.readAhead/2)
		if err != nil || len(b) < len(blockMagic) {
			return r.size, err
		}
		found := bytes.Index(b, []byte(blockMagic))
		if found < 0 {
			offset += int64(len(b) - len(blockMagic))
			continue
		}
		offset += int64(found)
		if _, err := r.header(offset); !errors.Is(err, errBadHeader) && !errors.Is(err, errTorn) {
			return offset, err
		}
	}
}

// gap is a stretch of a segment that holds no whole block.
type gap struct {
	from, to int64
	torn     bool // It is the start of a block whose write did not finish.
}

// scan calls visit for each block with the number of its unsettled records, and returns the gaps.
func (r *segmentReader) scan(visit func(h *blockHeader, pending int)) (gaps []gap, err error) {
	var h blockHeader
	for offset := int64(0); offset < r.size; {
		h, err = r.header(offset)
		switch {
		case errors.Is(err, errTorn), errors.Is(err, errBadHeader):
			// A damaged topic length can make a header look cut off, so it is only torn if no block follows.
			next, nextErr := r.nextHeader(offset)
			if nextErr != nil {
				return nil, nextErr
			}
			gaps, offset = append(gaps, gap{offset, next, errors.Is(err, errTorn) && next == r.size}), next
		case err != nil:
			return nil, err
		default:
			settled, _, err := r.progress(&h)
			if err != nil {
				return nil, err
			}
			visit(&h, max(h.count-settled.count(), 0))
			offset = h.end()
		}
	}
	return gaps, nil
}
