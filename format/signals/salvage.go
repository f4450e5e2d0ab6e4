package signals

import (
	"encoding/binary"

	"kafka_go/format/msgpack"
	"kafka_go/format/otlp"
)

// listsOf has the keys of the lists that lead from a context down to its records.
var listsOf = map[otlp.Signal][]string{
	otlp.Metrics: {"metrics", "values"},
	otlp.Spans:   {"resourceSpans", "scope_spans", "spans"},
}

const array32, map32 = 0xdd, 0xdf

// salvageMap appends a whole copy of the damaged map at the start of src, with the records that lie before the damage.
// It appends nothing if the damage comes before the first of lists. It returns what it could not read of src.
func salvageMap(dst, src []byte, lists []string) (out, unread []byte) {
	if len(lists) == 0 || !msgpack.HasHeader(src, msgpack.Map) {
		return dst, src
	}
	start, kept, hasList := len(dst), 0, false
	dst = append(dst, map32, 0, 0, 0, 0)
	_, rest := msgpack.Header(src)
	for isWhole := true; isWhole; kept++ {
		keySize := msgpack.ScalarSize(rest)
		if keySize < 0 {
			break
		}
		key, _ := msgpack.StringOf(rest)
		isList := string(key) == lists[0] && msgpack.HasHeader(rest[keySize:], msgpack.Array)
		size := msgpack.Skip(rest[keySize:])
		isWhole, hasList = size >= 0, hasList || isList
		if isWhole {
			dst, rest = append(dst, rest[:keySize+size]...), rest[keySize+size:]
		} else if isList {
			dst, rest = salvageList(append(dst, rest[:keySize]...), rest[keySize:], lists[1:])
		} else {
			break
		}
	}
	if !hasList {
		return dst[:start], src
	}
	binary.BigEndian.PutUint32(dst[start+1:], uint32(kept))
	return dst, rest
}

// salvageList is salvageMap for a damaged list of maps.
func salvageList(dst, src []byte, lists []string) (out, unread []byte) {
	start, kept := len(dst), 0
	dst = append(dst, array32, 0, 0, 0, 0)
	_, rest := msgpack.Header(src)
	for size := msgpack.Skip(rest); size >= 0; size = msgpack.Skip(rest) {
		dst, rest, kept = append(dst, rest[:size]...), rest[size:], kept+1
	}
	whole := len(dst)
	dst, rest = salvageMap(dst, rest, lists)
	if len(dst) > whole {
		kept++
	}
	binary.BigEndian.PutUint32(dst[start+1:], uint32(kept))
	return dst, rest
}
