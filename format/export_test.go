package format

// Worker is one worker, outside the pool, so that a test decides what it has seen.
type Worker struct{ w *worker }

func (f *Formatter) Worker() Worker { return Worker{newWorker(f)} }

func (f *Formatter) WorkerWithoutShapes() Worker {
	w := newWorker(f)
	w.record.usesShapes = false
	return Worker{w}
}

func (w Worker) Format(tag string, chunk []byte) Result { return w.w.format(tag, chunk) }

// Shaped counts the chunk's records whose shape is known, without learning any.
func (w Worker) Shaped(tag string, chunk []byte) (records int) {
	return w.count(tag, chunk, func(r *record) bool { return r.shape != nil })
}

// Unindexed counts the chunk's records that are encoded from their shape alone, without learning any.
func (w Worker) Unindexed(tag string, chunk []byte) (records int) {
	return w.count(tag, chunk, func(r *record) bool {
		w.w.allowance.begin(r.size, 1)
		_, _, err := w.w.encoder.encode(nil, "")
		return err == nil && !r.indexed
	})
}

func (w Worker) count(tag string, chunk []byte, counts func(*record) bool) (records int) {
	r := &w.w.record
	r.startChunk(tag, chunk)
	for ; r.next(); r.mayLearn = false {
		if counts(r) {
			records++
		}
	}
	return records
}
