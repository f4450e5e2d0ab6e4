package kafka

import (
	"math"
	"time"
)

// limitsLifetime is how long learnt limits are believed, so that a raised one is noticed.
const limitsLifetime = 5 * time.Minute

// topicLimits is what a topic's refusals have shown of its settings. Reading those would need an
// ACL that producers seldom have.
type topicLimits struct {
	// batch is how many uncompressed bytes a batch of several records is kept under.
	batch int
	// piece is the Size that the last refused record had to be cut to. It only saves the next one some tries:
	// a topic may compress a record differently than we do, so no size shows that it will refuse another.
	piece int
	// noIdempotence is set if the topic's message format has no room for a producer id.
	noIdempotence bool
	learntAt      time.Time
}

var noLimits = topicLimits{batch: math.MaxInt, piece: math.MaxInt}

func (l *topicLimits) forgetIfOld(now time.Time) {
	if !l.learntAt.IsZero() && now.Sub(l.learntAt) > limitsLifetime {
		*l = noLimits
	}
}
