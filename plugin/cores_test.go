package main

import "testing"

func TestWriterHasItsOwnCoreOnlyUnderLoad(t *testing.T) {
	d := coreDemand{workers: 2, writerRunsApart: true}
	expect := func(when string, changed, wantChanged bool, wantCores int) {
		t.Helper()
		if changed != wantChanged || d.cores() != wantCores {
			t.Fatalf("%s: changed is %t with %d cores, want %t with %d",
				when, changed, d.cores(), wantChanged, wantCores)
		}
	}
	for range 3 {
		expect("a quiet second's input", d.noteInput(busyBytes/2), false, 2)
		expect("its end", d.noteSecond(), false, 2)
	}
	expect("a burst", d.noteInput(busyBytes), true, 3)
	expect("more of it", d.noteInput(1), false, 3)
	for range calmSeconds - 1 {
		expect("soon after", d.noteSecond(), false, 3)
	}
	expect("long after", d.noteSecond(), true, 2)
}
