package main

import (
	"cmp"
	"slices"

	"kafka_go/internal/registry"
	"kafka_go/internal/settings"
	"kafka_go/kafka/check"
)

type checkCommand struct {
	source
	Offline bool `help:"Check only the settings, files and schemas. Connect to nothing."`
	JSON    bool `name:"json" help:"Print the result as JSON."`
}

func (*checkCommand) Help() string {
	return `It goes through DNS, TCP, TLS, SASL, metadata, each partition leader, write permission and ` +
		`the size limit, for every kafka_go output. It exits with 1 if any step fails.

Examples:

  fluent-bit-kafka check -c fluent-bit.yaml
  fluent-bit-kafka check -c fluent-bit.yaml --offline
  fluent-bit-kafka check -p brokers=tls://kafka:9093 -p topic=logs -p tls_ca_cert=ca.pem`
}

type checkReport struct {
	OK      bool           `json:"ok"`
	Config  []check.Step   `json:"config,omitempty"`
	Outputs []outputReport `json:"outputs"`
}

type outputReport struct {
	Name  string       `json:"name"`
	Place string       `json:"place,omitempty"`
	OK    bool         `json:"ok"`
	Steps []check.Step `json:"steps"`
}

func (cmd *checkCommand) Run(c *console) error {
	sections, warnings, err := cmd.sections()
	report := checkReport{OK: err == nil, Config: stepsOf(check.Warned, "config", warnings), Outputs: []outputReport{}}
	if err != nil {
		report.Config = append(report.Config, stepsOf(check.Failed, "config", []string{err.Error()})...)
	}
	cmd.show(c, report.Config)
	for _, s := range sections {
		if !cmd.JSON {
			c.printf("%s (%s)\n", s.name, cmp.Or(s.Place, "command line"))
		}
		steps := cmd.checkSection(c, &s)
		ok := !slices.ContainsFunc(steps, func(step check.Step) bool { return step.Status == check.Failed })
		report.OK = report.OK && ok
		report.Outputs = append(report.Outputs, outputReport{s.name, s.Place, ok, steps})
		cmd.show(c, steps)
	}
	if cmd.JSON {
		if err := indentedJSON.NewEncoder(c.out).Encode(report); err != nil {
			return err
		}
	}
	if !report.OK {
		return errReported
	}
	return nil
}

func (cmd *checkCommand) checkSection(c *console, s *section) []check.Step {
	loaded, problems := s.load(settings.Section{})
	if problems != nil {
		return stepsOf(check.Failed, "settings", problems)
	}
	steps := stepsOf(check.Passed, "settings", []string{"valid"})
	steps = append(steps, stepsOf(check.Warned, "settings", loaded.Warnings)...)
	if !loaded.Enabled {
		const why = "enabled is off, so every record is discarded"
		return append(steps, stepsOf(check.Skipped, "kafka", []string{why})...)
	}
	steps = append(steps, registry.CheckOffline(&loaded.Schemas)...)
	if cmd.Offline {
		const why = "not tried, because of --offline"
		if len(loaded.Schemas.Access.URLs) > 0 && loaded.Schemas.Language != nil {
			steps = append(steps, stepsOf(check.Skipped, "registry", []string{why})...)
		}
		return append(steps, stepsOf(check.Skipped, "kafka", []string{why})...)
	}
	steps = append(steps, registry.Check(c.ctx, &loaded.Schemas, loaded.SchemaTopics())...)
	return append(steps, check.RunBoth(c.ctx, loaded.Kafka, loaded.KnownTopics())...)
}

func stepsOf(status check.Status, name string, details []string) (steps []check.Step) {
	for _, detail := range details {
		steps = append(steps, check.Step{Status: status, Name: name, Detail: detail})
	}
	return steps
}

func (cmd *checkCommand) show(c *console, steps []check.Step) {
	if cmd.JSON {
		return
	}
	for _, step := range steps {
		if step.Subject != "" {
			step.Subject += ": "
		}
		c.printf("  %-4s  %-8s  %s%s\n", step.Status, step.Name, step.Subject, step.Detail)
	}
}
