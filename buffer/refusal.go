package buffer

import "kafka_go/internal/stats"

// Refusal says why a record can never be delivered as it is.
type Refusal struct {
	Reason stats.Reason
	Detail string
}

// Refuse settles records whose sender still has them, and leaves the reason with their receipt.
func (r Run) Refuse(refusal Refusal) {
	if receipt := r.Block.receipt; receipt != nil {
		receipt.buffer.mu.Lock()
		receipt.refusal = &refusal
		receipt.buffer.mu.Unlock()
	}
	r.Discard(true)
}

// Refusal returns why the last of the receipt's records to be refused was, or nil.
func (r *Receipt) Refusal() *Refusal {
	r.buffer.mu.Lock()
	defer r.buffer.mu.Unlock()
	return r.refusal
}
