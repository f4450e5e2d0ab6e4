package rig

import "fmt"

// Difference shows where two long texts first differ. It is empty if they are equal.
func Difference(got, want string) string {
	if got == want {
		return ""
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	return fmt.Sprintf("got %d bytes, want %d; from byte %d, got %.80q, want %.80q",
		len(got), len(want), at, got[at:], want[at:])
}
