package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"kafka_go/test/rig"
)

func TestMistakesAreNamedAtStart(t *testing.T) {
	underEachHost(t, func(t *testing.T, start starter) {
		host := start(t, outputWithoutBroker(t, keys{"comprassion": "lz4", "required_acks": "all # note"}))
		wantFailedStart(t, host)
		contains(t, host.Log(), "comprassion: unknown setting; did you mean compression?",
			"required_acks: the # and what follows it are part of the value")
		wantAbsent(t, host.Log(), "properties are allowed")
	})
}

// needKeyList skips unless there is a real Fluent Bit that can be given the plugin's keys.
func needKeyList(t *testing.T) {
	needFluentBit(t)
	version, err := exec.Command(rig.FluentBit(), "--version").Output()
	rig.Check(t, err)
	if string(version) < "Fluent Bit v5.1.1" {
		t.Skip("needs Fluent Bit 5.1.1 or later")
	}
}

func TestAnUnknownKeyHaltsAReload(t *testing.T) {
	needKeyList(t)
	f := newFixture(t, 1, nil)
	host := rig.StartFluentBit(t, rig.Setup{Outputs: []keys{f.output(nil)}}).Ready()
	host.BeginReload(f.output(keys{"comprassion": "lz4"}))
	host.Await("Reloading is halted", 1)
	host.Send("tag", rig.Numbered(0, 5))
	equal(t, f.expect(host, 5), rig.Audit{})
}

func TestTheHostIsGivenTheKeysForAReloadOnly(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]int{"5.1.0": 0, "5.1.1": 1, "5.2.0": 0} {
		host := startAs(t, version, outputWithoutBroker(t, nil)).Ready()
		host.AbandonReload()
		stop(t, host)
		equal(t, strings.Count(host.Log(), "the plugin listed its keys"), want)
	}
}

const yamlWithLists = `pipeline:
  inputs:
    - name: dummy
      dummy: '{"password":"p","token":"t","log":"hello"}'
      samples: 1
  outputs:
    - name: kafka_go
      match: '*'
      brokers: [%s]
      topic: %s
      format: template
      template: '{log} {password} {token}'
      redactKeys:
        - password
        - token
`

func TestYAMLListsReachThePluginWhole(t *testing.T) {
	needKeyList(t)
	f := newFixture(t, 1, nil)
	brokers := `"` + strings.ReplaceAll(f.Brokers(), ",", `", "`) + `"`
	path := rig.WriteFile(t, t.TempDir(), "f.yaml", fmt.Sprintf(yamlWithLists, brokers, f.topic))
	const want = "hello [REDACTED] [REDACTED]"
	previewed, _ := cli(t, `{"password":"p","token":"t","log":"hello"}`, "preview", "-c", path)
	contains(t, previewed, want)

	rig.Run(t, exec.Command(rig.FluentBit(), "-e", rig.Build(t, rig.Plugin), "-c", path))
	equal(t, string(f.Read(t, f.topic, 1)[0].Value), want)
}

func TestADryRunTakesListsAndRefusesUnknownKeys(t *testing.T) {
	needKeyList(t)
	t.Parallel()
	for more, want := range map[string]string{
		"":                            "configuration test is successful",
		"      topik: x\n":            "unknown configuration property 'topik'",
		"      compression: [a, b]\n": "'compression' is set 2 times",
	} {
		path := rig.WriteFile(t, t.TempDir(), "f.yaml", fmt.Sprintf(yamlWithLists, "a, b", "logs")+more)
		dryRun := exec.Command(rig.FluentBit(), "--dry-run", "-e", rig.Build(t, rig.Plugin), "-c", path)
		said, _ := dryRun.CombinedOutput() // The text says how it ended.
		contains(t, string(said), want)
	}
}
