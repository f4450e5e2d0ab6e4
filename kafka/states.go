package kafka

// partitionState says whether a partition takes records and sends batches.
//
//	         it fails, is slow, or has no leader
//	active ──────────────────────────────────────▶ paused
//	 │  ▲  ◀────────────────────────────────────── │  ▲
//	 │  │     its leader answers, after a backoff  │  │
//	(1)(2)                                        (1)(2)     (1) A batch fails.
//	 ▼  │       it is slow, or has no leader       ▼  │      (2) All in flight are answered.
//	draining ────────────────────────────────▶ pausedDraining
//
// While paused it takes no records: those with no key go elsewhere, and the others wait in the backlog.
// While draining it sends nothing, because what to resend depends on the answers that are still to come.
type partitionState uint8

const (
	partitionActive partitionState = iota
	partitionPaused
	partitionDraining
	partitionPausedDraining
)

func (s partitionState) paused() bool { return s == partitionPaused || s == partitionPausedDraining }

func (s partitionState) draining() bool {
	return s == partitionDraining || s == partitionPausedDraining
}

// topicState says whether a topic is tried, and whether its backlog has been told of a problem.
//
//	          a failure of the whole topic
//	healthy ───────────────────────────────▶ waiting
//	 │  ▲   ◀─────────────────────────────── │  ▲
//	(1)(2)          usable metadata         (1)(3)     (1) A problem is reported.
//	 ▼  │     a failure of the whole topic   ▼  │      (2) An ack comes, and no records are held up.
//	degraded ──────────────────────────────▶ failing   (3) fallback_topic takes its records.
//	         ◀──────────────────────────────
//	                usable metadata
//
// On the right it is down: nothing is placed on it or sent to it. In the lower row it is stalled: flushes do not
// wait for it, and the status names the cause.
type topicState uint8

const (
	topicHealthy topicState = iota
	topicWaiting
	topicDegraded
	topicFailing
)

func (s topicState) down() bool { return s == topicWaiting || s == topicFailing }

func (s topicState) stalled() bool { return s == topicDegraded || s == topicFailing }

// readState says whether a topic's backlog has blocks to read. Expiring is reading even though the topic takes
// nothing, in order to dead-letter the records that have used up max_attempts.
//
//	            a new block, or a rewind
//	caughtUp ─────────────────────────────▶ behind
//	   │     ◀───────────────────────────── │  ▲
//	  (1)        the end of the backlog    (1)(2)     (1) max_attempts is used up.
//	   ▼        a new block, or a rewind    ▼  │      (2) A block has attempts left, or cannot be read.
//	expiryDue ────────────────────────────▶ expiring ──the end of the backlog──▶ caughtUp
type readState uint8

const (
	caughtUp readState = iota
	behind
	expiryDue
	expiring
)

// transition is one event's arrows in a diagram above: the next state, for each of the four.
type transition[State ~uint8] [4]State

// arrows makes a transition. A state with no arrow stays as it is.
func arrows[State ~uint8](next map[State]State) *transition[State] {
	t := transition[State]{0, 1, 2, 3}
	for from, to := range next {
		t[from] = to
	}
	return &t
}

func (t *transition[State]) apply(state *State) { *state = t[*state] }

type (
	partitionArrows = map[partitionState]partitionState
	topicArrows     = map[topicState]topicState
	readArrows      = map[readState]readState
)

var (
	onPause   = arrows(partitionArrows{partitionActive: partitionPaused, partitionDraining: partitionPausedDraining})
	onResume  = arrows(partitionArrows{partitionPaused: partitionActive})
	onFailure = arrows(partitionArrows{partitionActive: partitionDraining, partitionPaused: partitionPausedDraining})
	onDrained = arrows(partitionArrows{partitionDraining: partitionActive, partitionPausedDraining: partitionPaused})

	onTopicFailure   = arrows(topicArrows{topicHealthy: topicWaiting, topicDegraded: topicFailing})
	onUsableMetadata = arrows(topicArrows{topicWaiting: topicHealthy, topicFailing: topicDegraded})
	onProblem        = arrows(topicArrows{topicHealthy: topicDegraded, topicWaiting: topicFailing})
	onProblemOver    = arrows(topicArrows{topicDegraded: topicHealthy, topicFailing: topicWaiting})

	onBlocksToRead   = arrows(readArrows{caughtUp: behind, expiryDue: expiring})
	onEndOfBacklog   = arrows(readArrows{behind: caughtUp, expiring: caughtUp})
	onAttemptsUsedUp = arrows(readArrows{caughtUp: expiryDue, behind: expiring})
	onExpiryOver     = arrows(readArrows{expiring: behind})
)
