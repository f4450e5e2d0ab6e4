package buffer

// progressWriter records in a block's header which of its records are settled. It belongs to the writer.
type progressWriter struct {
	dir     *directory
	scratch []byte
}

// save does not sync: the page cache outlives a killed process, and after power loss
// stale progress only repeats records.
func (w *progressWriter) save(s *segment, held *heldBlock) error {
	held.unsaved = true
	f, err := w.dir.open.acquire(s, 0)
	if err != nil {
		return err
	}
	defer w.dir.open.release(f)
	w.scratch = appendProgress(w.scratch[:0], held.Block)
	if err := f.writeAt(s.offset(held.Position)+headerSize(s.topic), w.scratch); err != nil {
		w.dir.open.evictSegment(s) // If it was opened read-only, it need not be next time.
		return err
	}
	held.unsaved, held.savedSpread = false, held.spread
	return nil
}

// retry saves what could not be saved before, in case the disk has recovered since.
func (w *progressWriter) retry(s *segment) {
	for _, held := range s.held {
		if held.unsaved && w.save(s, held) != nil {
			return // The failure was reported when it first happened.
		}
	}
}
