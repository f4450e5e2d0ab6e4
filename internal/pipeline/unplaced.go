package pipeline

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"kafka_go/format"
	"kafka_go/internal/logs"
)

// mostUnplacedNames bounds the memory and the log lines, since records may have any number of different keys.
const mostUnplacedNames = 1000

// unplacedNames logs each field for which a schema has no place, once. The zero value is ready to use.
type unplacedNames struct {
	mu     sync.Mutex
	logged map[string]bool
}

func (u *unplacedNames) log(log *logs.Logger, unplaced format.Unplaced) {
	fresh, isFull := u.add(unplaced.Names)
	if len(fresh) == 0 {
		return
	}
	line := fmt.Sprintf("the schema of topic %s has no place for these fields, which are left out: %s",
		unplaced.Topic, strings.Join(fresh, ", "))
	if isFull {
		line += ". Further such fields are only counted"
	}
	log.Each(logs.Warn, line) // A line that was held back as a repeat would never come again.
}

// add returns, in quotes, the names that are new and have found room.
func (u *unplacedNames) add(names []string) (fresh []string, isFull bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.logged == nil {
		u.logged = map[string]bool{}
	}
	for _, name := range names {
		if !u.logged[name] && len(u.logged) < mostUnplacedNames {
			u.logged[name] = true
			fresh = append(fresh, strconv.Quote(name))
		}
	}
	return fresh, len(u.logged) == mostUnplacedNames
}
