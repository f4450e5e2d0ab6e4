package format

// MaxCacheSize is the limit on what an encoder keeps.
const MaxCacheSize = maxCacheSize

// Encoder is one encoder, outside the pool, so that a test decides what it has seen.
type Encoder struct{ e *encoder }

func (f *Formatter) Encoder() Encoder { return Encoder{f.newEncoder()} }

func (f *Formatter) EncoderWithoutShapes() Encoder {
	e := f.newEncoder()
	e.reader.shapes = nil
	return Encoder{e}
}

func (e Encoder) Format(tag string, chunk []byte) Result { return e.e.format(tag, chunk) }

// Shaped counts the chunk's records whose shape is known, without learning any.
func (e Encoder) Shaped(tag string, chunk []byte) (records int) {
	tree, reader := e.e.reader.shapes.trees[tag], chunkReader{json: &jsonWriter{}}
	for reader.reset(chunk); tree != nil && reader.next(); {
		if shape, _ := tree.match(reader.record.body, &fit{}); shape != nil {
			records++
		}
	}
	return records
}

var AppendUint, AppendFloat, AppendPadded = appendUint, appendFloat, appendPadded
