package rig

import "time"

// Patience bounds an ordinary wait. Only AllowLongWaits changes it.
var Patience = 30 * time.Second

// LongPatience bounds a wait that is slow even when nothing is broken, such as the start of Apache Kafka.
const LongPatience = 3 * time.Minute

// AllowLongWaits gives LongPatience to every wait of the process. It is for suites that load the whole machine, and
// must be called before anything is started.
func AllowLongWaits() { Patience = LongPatience }

// WaitFor calls look until it reports done, and returns what it then saw. A failure shows what it saw last.
func WaitFor[V any](t T, what string, look func() (seen V, done bool)) V {
	t.Helper()
	return WaitWithin(t, Patience, what, look)
}

// WaitWithin is WaitFor with a limit of its own.
func WaitWithin[V any](t T, limit time.Duration, what string, look func() (seen V, done bool)) V {
	t.Helper()
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		late := time.Now().After(deadline) // This is read first, so that a slow look is always followed by another.
		seen, done := look()
		if done {
			return seen
		}
		if late {
			t.Fatalf("waited %v for %s; last saw %+v", limit, what, seen)
		}
		time.Sleep(pause)
	}
}

// Eventually waits for a condition that has no value to show. Prefer WaitFor, whose failure says more.
func Eventually(t T, what string, done func() bool) {
	t.Helper()
	WaitFor(t, what, func() (string, bool) { return "that it had not happened", done() })
}
