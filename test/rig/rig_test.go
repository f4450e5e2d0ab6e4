package rig

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestAnotherProcessIsNotGivenTheSameAddress(t *testing.T) {
	const variable = "RIG_PORT_OFFSET"
	if offset, err := strconv.Atoi(os.Getenv(variable)); err == nil { // This is the other process.
		fmt.Println(freeAddressFrom(t, offset))
		return
	}
	offset := rand.IntN(portCount)
	ours := freeAddressFrom(t, offset)
	other := exec.Command(os.Args[0], "-test.run", t.Name())
	other.Env = append(os.Environ(), fmt.Sprint(variable, "=", offset))
	out, err := other.Output()
	Check(t, err)
	theirs, _, _ := strings.Cut(string(out), "\n")
	if theirs == ours || !strings.HasPrefix(theirs, "127.0.0.1:") {
		t.Errorf("the other process got %q, want an address other than %s", theirs, ours)
	}
}

func TestFailedWaitSaysWhatItSaw(t *testing.T) {
	defer func() {
		const want = "waited 10ms for ten records; last saw 7"
		if got := recover(); got != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}()
	WaitWithin(&Script{}, 10*time.Millisecond, "ten records", func() (int, bool) { return 7, false })
}
