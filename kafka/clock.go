package kafka

import "time"

// clock is the loop's time. Each pass starts with no alarm, so whatever waits for a time calls wakeBy in every pass.
type clock struct {
	now       time.Time // It stands still during a pass.
	wakeAt    time.Time // The next pass starts by then.
	startedAt time.Time

	// Close sets these. No request starts after sendUntil, and the loop ends by stopAt.
	sendUntil, stopAt time.Time
}

func (c *clock) beginPass() {
	c.now = time.Now()
	c.wakeAt = c.now.Add(time.Hour)
}

// reached reports whether a time has come.
func (c *clock) reached(at time.Time) bool { return !c.now.Before(at) }

// wakeBy has another pass start by a time, unless that has come already.
func (c *clock) wakeBy(at time.Time) {
	if c.now.Before(at) && at.Before(c.wakeAt) {
		c.wakeAt = at
	}
}

// wakeNow has another pass start without waiting.
func (c *clock) wakeNow() { c.wakeAt = c.now }

func (c *clock) closing() bool { return !c.stopAt.IsZero() }
