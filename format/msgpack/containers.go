package msgpack

import "iter"

// IfNotEmpty returns a map or an array, or nil if it has no entries.
func IfNotEmpty(container []byte) []byte {
	if size, _ := Header(container); size == 0 {
		return nil
	}
	return container
}

// Entries yields the keys and values of a map, and nothing for any other value.
func Entries(value []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, item []byte) bool) {
		if KindOf(value) != Map {
			return
		}
		count, body := Header(value)
		for range count {
			var key, item []byte
			key, body = Cut(body)
			item, body = Cut(body)
			if !yield(key, item) {
				return
			}
		}
	}
}

// Entry returns the last value under name, if value is a map.
func Entry(value []byte, name string) (found []byte) {
	if KindOf(value) != Map {
		return nil
	}
	count, body := Header(value)
	for range count {
		var key, item []byte
		key, body = Cut(body)
		item, body = Cut(body)
		if text, ok := StringOf(key); ok && string(text) == name {
			found = item
		}
	}
	return found
}

// Element returns the value at index, if value is an array that long.
func Element(value []byte, index int) (found []byte) {
	if KindOf(value) != Array {
		return nil
	}
	count, body := Header(value)
	if index >= count {
		return nil
	}
	for range index + 1 {
		found, body = Cut(body)
	}
	return found
}

// Items yields the values of an array, and nothing for any other value.
func Items(value []byte) iter.Seq[[]byte] {
	return func(yield func(item []byte) bool) {
		if KindOf(value) != Array {
			return
		}
		count, body := Header(value)
		for range count {
			size := FixedScalarSize(body[0])
			if size == 0 {
				size = Skip(body)
			}
			if !yield(body[:size]) {
				return
			}
			body = body[size:]
		}
	}
}

// Length returns how many values an array has, and 0 for any other value.
func Length(value []byte) int {
	if KindOf(value) != Array {
		return 0
	}
	count, _ := Header(value)
	return count
}
