package check

import (
	"context"
	"slices"

	"kafka_go/kafka"
)

// RunBoth is Run for the first cluster, and then for the standby if there is one.
func RunBoth(ctx context.Context, cfg kafka.Config, topics []string) []Step {
	return append(Run(ctx, cfg, topics), RunStandby(ctx, cfg, topics)...)
}

// RunStandby is Run for the standby, which each step names. It has no steps if there is no standby.
func RunStandby(ctx context.Context, cfg kafka.Config, topics []string) []Step {
	if cfg.Standby == nil {
		return nil
	}
	steps := Run(ctx, cfg.ForStandby(), topics)
	for i := range steps {
		steps[i].Subject = "standby " + steps[i].Subject
	}
	return steps
}

// OnlyOutages reports whether every step that failed is one that a standby would stand in for.
func OnlyOutages(steps []Step) bool {
	return !slices.ContainsFunc(steps, func(step Step) bool {
		return step.Status == Failed && !kafka.IsOutage(step.Cause)
	})
}
