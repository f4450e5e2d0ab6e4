package buffer

// Unwatch cancels Watch, so that its deadline cannot cut short a later one. The records stay queued.
func (r *Receipt) Unwatch() {
	r.buffer.mu.Lock()
	defer r.buffer.mu.Unlock()
	if r.watcher != nil {
		r.watcher = func(Outcome) {}
		r.report(Pending)
	}
}
