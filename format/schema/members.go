package schema

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
)

// Member is one entry of a map: its key as text, and its value as msgpack.
type Member struct {
	Name, Value []byte
	// Added is set if the format has added it. It then wins over a record's field that answers to the same place.
	Added bool
}

// Members lists the entries of a map. Of those with the same key it has the last. Release frees the list.
func (w *Writer) Members(value []byte) []Member {
	start := len(w.members)
	count, body := msgpack.Header(value)
	for range count {
		var m Member
		m.Name, body = w.JSON.CutKey(body)
		m.Value, body = msgpack.Cut(body)
		w.members = append(w.members, m)
	}
	members, _ := w.separateRepeats(w.members[start:])
	w.members = w.members[:start+len(members)]
	return members
}

// Release frees the last list that Members gave.
func (w *Writer) Release(members []Member) { w.members = w.members[:len(w.members)-len(members)] }

// separateRepeats moves the members whose name a later one has to the end. The others keep their order.
func (w *Writer) separateRepeats(members []Member) (kept, repeats []Member) {
	if !mayRepeat(members) {
		return members, nil
	}
	w.order = w.order[:0]
	for i := range members {
		w.order = append(w.order, i)
	}
	slices.SortFunc(w.order, func(a, b int) int {
		return cmp.Or(bytes.Compare(members[a].Name, members[b].Name), a-b)
	})
	last := w.order[:0]
	for i, at := range w.order {
		if i+1 == len(w.order) || !bytes.Equal(members[at].Name, members[w.order[i+1]].Name) {
			last = append(last, at)
		}
	}
	slices.Sort(last)
	for to, from := range last {
		members[to], members[from] = members[from], members[to]
	}
	return members[:len(last)], members[len(last):]
}

// mayRepeat clears most maps without sorting them.
func mayRepeat(members []Member) bool {
	var seen [4]uint64
	searches := 0
	for i := range members {
		hash := jsonenc.Fingerprint(members[i].Name)
		word, bits := &seen[hash>>30], uint64(1)<<(hash>>24&63)|uint64(1)<<(hash>>18&63)
		if *word&bits == bits {
			const mostSearches = 32
			isSame := func(m Member) bool { return bytes.Equal(m.Name, members[i].Name) }
			if searches++; searches > mostSearches || slices.ContainsFunc(members[:i], isSame) {
				return true
			}
		}
		*word |= bits
	}
	return false
}

// addStray notes a member of the current map for which the schema has no field.
func (w *Writer) addStray(m Member) {
	if len(w.path) > 0 && !w.Failed() {
		start, style := len(w.names), withoutIndexes
		if w.hasExtra {
			style = flattened
		}
		w.path = append(w.path, pathStep{name: m.Name, index: -1})
		w.names = w.path.appendTo(w.names, style)
		w.path, m.Name = w.path[:len(w.path)-1], w.names[start:]
		if w.hasExtra && len(w.names) > w.limits.Size {
			w.misfit.problem = tooLarge
		}
	}
	w.strays = append(w.strays, m)
}

// takeStrays returns the strays as a msgpack map. It leaves those whose path is the name of another.
func (w *Writer) takeStrays() []byte {
	kept, repeats := w.separateRepeats(w.strays)
	w.extra = msgp.AppendMapHeader(w.extra[:0], uint32(len(kept)))
	for i := range kept {
		w.extra = append(msgp.AppendStringFromBytes(w.extra, kept[i].Name), kept[i].Value...)
	}
	w.strays = append(w.strays[:0], repeats...)
	return w.extra
}

// Unplaced lists the fields of the last value that it had no place for, each under its whole path.
func (w *Writer) Unplaced() []Member { return w.strays }
