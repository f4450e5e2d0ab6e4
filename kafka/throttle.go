package kafka

import (
	"time"

	"kafka_go/internal/stats"
	"kafka_go/kafka/diagnosis"
)

// longestThrottle keeps a nonsensical throttle time from silencing a broker for good.
const longestThrottle = time.Hour

// throttled heeds a quota. The broker reads nothing more from the connection until the throttle
// ends, so the requests already on it are not late, and must not be sent again.
func (w *Writer) throttled(b *broker, l *link, pause time.Duration) {
	w.ledger.Add(stats.Errors, "", stats.Reason(diagnosis.CauseThrottled), 1)
	w.log.Warnf("broker %s is throttling this client, so records wait. Raise the quota for client_id %s "+
		"or its user, or send less, for example with compression", b.address, w.cfg.ClientID)
	if l.conn.ClientThrottles() {
		b.mutedUntil = w.now.Add(min(pause, longestThrottle))
		l.answerDue = b.mutedUntil.Add(w.cfg.WriteTimeout)
	}
}
