package main

import (
	"errors"
	"fmt"
	"time"

	"kafka_go/internal/message"
	"kafka_go/internal/recovery"
	"kafka_go/internal/settings"
)

// cluster is the flags of the commands that use an output's cluster.
type cluster struct {
	source
	Standby  bool          `help:"Use the cluster of standby_brokers."`
	Patience time.Duration `default:"1m" help:"Give up when a failure has lasted this long."`
}

// options loads the output. Its warnings, then and later, go to bar.
func (f *cluster) options(c *console, bar *progress, use settings.Section) (recovery.Options, error) {
	s, err := f.one(c, use)
	if err != nil {
		return recovery.Options{}, err
	}
	if !s.Enabled {
		return recovery.Options{}, errors.New("enabled is off; add -p enabled=on")
	}
	if f.Standby {
		if s.Kafka.Standby == nil {
			return recovery.Options{}, errors.New("--standby needs an output that has standby_brokers")
		}
		s.Kafka = s.Kafka.ForStandby()
	}
	return recovery.Options{Settings: s, Patience: f.Patience, Log: bar.logger(), Progress: func(_, _ int64) {}}, nil
}

// mentionStandby is for a command that uses only one of two clusters.
func mentionStandby(c *console, s *settings.Settings) {
	if s.Kafka.Standby != nil {
		c.notef("This is the first cluster. For what was sent after a failover, run it again with --standby.")
	}
}

// topicName is a flag's value.
type topicName string

func (t *topicName) UnmarshalText(text []byte) error {
	if *t = topicName(text); message.CheckForeignTopic(string(text)) != nil {
		return fmt.Errorf("%.80q cannot be a topic: %w", text, message.CheckTopic(text))
	}
	return nil
}

func topicNames(topics []topicName) (names []string) {
	for _, topic := range topics {
		names = append(names, string(topic))
	}
	return names
}
