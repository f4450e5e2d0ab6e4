package otlp

import (
	"fmt"

	"github.com/tinylib/msgp/msgp"
	"github.com/zeebo/xxh3"

	"kafka_go/format/msgpack"
)

// ResourceKey returns the message key of a resource whose attributes are a checked msgpack map. As in Fluent
// Bit's built-in output, that is the XXH3-64 of the map in its shortest form, in hex.
func ResourceKey(attributes []byte) []byte {
	return fmt.Appendf(nil, "%016x", xxh3.Hash(appendShortest(make([]byte, 0, len(attributes)), attributes)))
}

func appendShortest(dst, src []byte) []byte {
	for len(src) > 0 {
		size, body := msgpack.Header(src)
		switch k := msgpack.KindOf(src); k {
		case msgpack.Map:
			dst, src = msgp.AppendMapHeader(dst, uint32(size)), body
		case msgpack.Array:
			dst, src = msgp.AppendArrayHeader(dst, uint32(size)), body
		default:
			dst, src = appendShortestScalar(dst, src[:len(src)-len(body)+size]), body[size:]
		}
	}
	return dst
}

func appendShortestScalar(dst, value []byte) []byte {
	n, isInt := msgpack.IntOf(value)
	switch k := msgpack.KindOf(value); {
	case k == msgpack.String:
		return msgp.AppendStringFromBytes(dst, msgpack.Payload(value))
	case k == msgpack.Binary:
		return msgp.AppendBytes(dst, msgpack.Payload(value))
	case isInt && n >= 0:
		return msgp.AppendUint64(dst, uint64(n))
	case isInt:
		return msgp.AppendInt64(dst, n)
	default:
		return append(dst, value...)
	}
}
