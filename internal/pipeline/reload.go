package pipeline

import (
	"slices"

	"kafka_go/internal/settings"
)

// HandOver gives the queue and the tickets of each suspended output to the output that succeeds it,
// and releases them all. No flush may have reached the started ones yet.
func HandOver(suspended, started []*Pipeline) {
	successors := findSuccessors(suspended, started)
	for _, old := range suspended {
		if old.buffer == nil {
			continue
		}
		if next := successors[old]; next != nil && next.buffer != nil {
			inherit(next, old)
		} else if records, _ := old.buffer.Pending(); records > 0 && !old.buffer.Durable() {
			old.log.Errorf("no output of the new configuration succeeds this one, " +
				"so its queue cannot be handed over. An output keeps its queue if it keeps its Alias")
		}
		if !old.buffer.Durable() {
			old.release()
		}
	}
}

func inherit(next, old *Pipeline) {
	next.writer.Succeed(old.writer)
	if next.subjects != nil && old.subjects != nil {
		next.subjects.Inherit(old.subjects)
	}
	if left := old.Status(); left.Buffer.Records > 0 && !old.buffer.Durable() {
		if err := next.buffer.Inherit(old.buffer); err != nil {
			next.log.Errorf("cannot take over the queue from before the reload: %v", err)
			return
		}
		next.log.Infof("took over %d records (%s) that were queued before the reload",
			left.Buffer.Records, left.pendingByTopic())
	}
	for id, t := range old.tickets.all {
		if t.receipt == nil || t.receipt.MoveTo(next.buffer) {
			next.tickets.leave(id, t)
		}
	}
}

// sameOutputRules say whether two sections are one output, surest first. Instance names are of no use:
// they follow the order of the sections, and could send one cluster's records to another.
var sameOutputRules = []func(old, next *settings.Identity) bool{
	func(old, next *settings.Identity) bool { return old.Alias != "" && old.Alias == next.Alias },
	func(old, next *settings.Identity) bool { return old.Topic == next.Topic && old.Brokers == next.Brokers },
	func(old, next *settings.Identity) bool { return old.Topic == next.Topic },
	func(old, next *settings.Identity) bool { return old.Brokers == next.Brokers },
}

// findSuccessors pairs two outputs only if a rule fits them, and fits neither with any other.
func findSuccessors(suspended, started []*Pipeline) map[*Pipeline]*Pipeline {
	successors := map[*Pipeline]*Pipeline{}
	for _, rule := range sameOutputRules {
		fits := func(old, next *Pipeline) bool {
			a, b := &old.settings.Identity, &next.settings.Identity
			return rule(a, b) && (a.Alias == "" || b.Alias == "" || a.Alias == b.Alias)
		}
		for _, old := range suspended {
			heirs := those(started, func(next *Pipeline) bool { return fits(old, next) })
			if len(heirs) != 1 {
				continue
			}
			rivals := those(suspended, func(other *Pipeline) bool { return fits(other, heirs[0]) })
			if len(rivals) == 1 {
				successors[old] = heirs[0]
			}
		}
		for old, next := range successors {
			suspended = those(suspended, func(other *Pipeline) bool { return other != old })
			started = those(started, func(other *Pipeline) bool { return other != next })
		}
	}
	return successors
}

func those(pipelines []*Pipeline, wanted func(*Pipeline) bool) []*Pipeline {
	return slices.DeleteFunc(slices.Clone(pipelines), func(p *Pipeline) bool { return !wanted(p) })
}
