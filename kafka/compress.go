package kafka

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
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
	zstdWindow       = 1 << 20 // a batch is about this large
)

// compressor appends the compressed form of src to dst. It is not safe for concurrent use.
// kafka-go's own codecs are passed over because they hold one level for the whole process.
type compressor func(dst, src []byte) ([]byte, error)

func newCompressor(codec Codec, level int) (compressor, error) {
	switch codec {
	case Gzip:
		w, err := gzip.NewWriterLevel(nil, cmp.Or(level, defaultGzipLevel))
		return streaming(w), err
	case Snappy:
		return func(dst, src []byte) ([]byte, error) {
			return append(dst, s2.EncodeSnappy(dst[len(dst):cap(dst)], src)...), nil
		}, nil
	case LZ4:
		w, effort := lz4.NewWriter(nil), lz4.CCompatFast // on logs, a fifth cheaper than lz4.Fast at the same size
		if level > 0 {
			effort = lz4.Level1 << (level - 1)
		}
		return streaming(w), w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false), lz4.CompressionLevelOption(effort))
	case Zstd:
		w, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(cmp.Or(level, defaultZstdLevel))),
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(zstdWindow), zstd.WithEncoderCRC(false))
		return func(dst, src []byte) ([]byte, error) { return w.EncodeAll(src, dst), nil }, err
	default:
		return nil, nil
	}
}

func streaming(w interface {
	io.WriteCloser
	Reset(io.Writer)
}) compressor {
	return func(dst, src []byte) ([]byte, error) {
		out := bytes.NewBuffer(dst)
		w.Reset(out)
		_, err := w.Write(src)
		err = errors.Join(err, w.Close())
		return out.Bytes(), err
	}
}
