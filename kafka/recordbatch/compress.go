package recordbatch

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"kafka_go/internal/bytepool"
)

// Codec is a compression type, numbered as in a batch's attributes.
type Codec uint8

// The codecs.
const (
	Uncompressed Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

// MaxLevel is the codec's highest compression level, or 0 if it has no levels.
func (c Codec) MaxLevel() int { return [...]int{Gzip: 9, LZ4: 9, Zstd: 22}[c] }

const (
	defaultGzipLevel = 6
	defaultZstdLevel = 1
	zstdWindow       = 1 << 20 // A batch is about this large.
)

// Compressor compresses batches with one codec. It is not safe for concurrent use.
// kafka-go's own codecs are passed over because they hold one level for the whole process.
type Compressor struct {
	codec   Codec
	encode  encodeFunc
	scratch []byte
}

// NewCompressor returns nil for Uncompressed. Level 0 is the codec's default.
func NewCompressor(codec Codec, level int) (*Compressor, error) {
	encode, err := newEncodeFunc(codec, level)
	if encode == nil || err != nil {
		return nil, err
	}
	return &Compressor{codec: codec, encode: encode}, nil
}

// compress returns bytes that are valid until its next call.
func (c *Compressor) compress(records []byte) ([]byte, error) {
	c.scratch = bytepool.Grow(c.scratch[:0], len(records)+len(records)/4+64)
	return c.encode(c.scratch, records)
}

// encodeFunc appends the compressed form of src to dst.
type encodeFunc func(dst, src []byte) ([]byte, error)

func newEncodeFunc(codec Codec, level int) (encodeFunc, error) {
	switch codec {
	case Gzip:
		w, err := gzip.NewWriterLevel(nil, cmp.Or(level, defaultGzipLevel))
		return streaming(w), err
	case Snappy:
		return func(dst, src []byte) ([]byte, error) {
			return append(dst, s2.EncodeSnappy(dst[len(dst):cap(dst)], src)...), nil
		}, nil
	case LZ4:
		w, effort := lz4.NewWriter(nil), lz4.CCompatFast // On logs it costs a fifth less than lz4.Fast, for one size.
		if level > 0 {
			effort = lz4.Level1 << (level - 1)
		}
		return streaming(w), w.Apply(lz4.BlockSizeOption(lz4.Block64Kb),
			lz4.ChecksumOption(false), lz4.CompressionLevelOption(effort))
	case Zstd:
		effort := zstd.EncoderLevelFromZstd(cmp.Or(level, defaultZstdLevel))
		w, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(effort),
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(zstdWindow), zstd.WithEncoderCRC(false))
		return func(dst, src []byte) ([]byte, error) { return w.EncodeAll(src, dst), nil }, err
	default:
		return nil, nil
	}
}

func streaming(w interface {
	io.WriteCloser
	Reset(io.Writer)
}) encodeFunc {
	return func(dst, src []byte) ([]byte, error) {
		out := bytes.NewBuffer(dst)
		w.Reset(out)
		_, err := w.Write(src)
		err = errors.Join(err, w.Close())
		return out.Bytes(), err
	}
}
