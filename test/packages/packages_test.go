package packages

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"kafka_go/internal/version"
	"kafka_go/test/rig"
	"kafka_go/test/shipped"
)

const (
	configFile  = "/etc/fluent-bit/fluent-bit.conf"
	pluginFile  = "/usr/lib/fluent-bit-kafka/out_kafka_go.so"
	bareCommand = "/opt/fluent-bit/bin/fluent-bit -c //etc/fluent-bit/fluent-bit.conf"
)

// documented returns the block of code in the page on installing that holds text.
func documented(t *testing.T, text string) string {
	for _, block := range regexp.MustCompile("(?s)```\\w*\n(.*?)```").FindAllStringSubmatch(
		shipped.File(t, "docs/install.md"), -1) {
		if strings.Contains(block[1], text) {
			return block[1]
		}
	}
	t.Fatalf("docs/install.md has no block with %q", text)
	return ""
}

// node is a machine whose Fluent Bit tails a file into the documented output.
type node struct {
	*machine
	kafka *rig.Cluster
	lines int
}

func newNode(m *machine) *node {
	n := &node{machine: m, kafka: rig.StartFake(m.t, 1)}
	n.kafka.CreateTopic(m.t, "logs", 1, nil)
	m.write("/var/log/app.log", "", 0o644)
	service := rig.Keys{"flush": "0.2", "grace": "1", "hot_reload": "on"}
	input := rig.Keys{"name": "tail", "path": "/var/log/app.log", "read_from_head": "on", "db": "/run/tail.db"}
	m.write(configFile, service.Section("SERVICE")+input.Section("INPUT")+
		strings.ReplaceAll(documented(m.t, "[OUTPUT]"), "kafka:9092", n.kafka.Brokers())+
		"    format raw\n    shutdown_timeout 0\n", 0o644)
	return n
}

func (n *node) log(count int) {
	file, err := os.OpenFile(n.path("/var/log/app.log"), os.O_APPEND|os.O_WRONLY, 0)
	rig.Check(n.t, err)
	for range count {
		_, err = fmt.Fprintln(file, rig.NumberedLine(n.lines))
		rig.Check(n.t, err)
		n.lines++
	}
	rig.Check(n.t, file.Close())
}

// queue stops Kafka, and logs lines that then wait in buffer_dir.
func (n *node) queue(count int) {
	n.kafka.Each((*rig.Proxy).Down)
	n.log(count)
	waiting := regexp.MustCompile(fmt.Sprintf(`logs +%d\b`, count))
	rig.WaitFor(n.t, "the backlog", func() (string, bool) {
		listing, _ := n.command("fluent-bit-kafka", "buffer", "ls", "/var/lib/fluent-bit/kafka").CombinedOutput()
		return string(listing), waiting.Match(listing)
	})
}

func (n *node) stop(service *rig.Process) {
	n.t.Helper()
	service.Signal(syscall.SIGTERM)
	equal(n.t, service.Wait(), 0)
}

// restart does what systemd was asked to, and waits for every line so far.
func (n *node) restart(service *rig.Process) *rig.Process {
	n.t.Helper()
	equal(n.t, n.takeCalls(), "daemon-reload; try-restart fluent-bit.service")
	n.stop(service)
	n.kafka.Each((*rig.Proxy).Up)
	service = n.startService()
	n.kafka.AwaitCount(n.t, "logs", n.lines)
	return service
}

func TestInstallAndRemoveLeaveNoTrace(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format, m *machine) {
		before := m.changes()
		f.installFile(m, rig.Build(t, f.file))
		equal(t, m.takeCalls(), "daemon-reload")
		equal(t, m.run(append(f.verify, "fluent-bit-kafka")...), "")
		equal(t, m.run("dpkg", "--verify", "fluent-bit"), "")
		equal(t, m.serviceCommand(), "/opt/fluent-bit/bin/fluent-bit -e "+pluginFile+" -c "+configFile)
		equal(t, m.run("fluent-bit-kafka", "--version"), "fluent-bit-kafka "+version.Version+"\n")
		m.run("test", "-r", "/usr/share/doc/fluent-bit-kafka/schemas/log_record.avsc")
		contains(t, m.run("bash", "-c", ". /usr/share/bash-completion/completions/fluent-bit-kafka; complete -p"),
			"-C 'fluent-bit-kafka' fluent-bit-kafka")

		f.uninstall(m)
		equal(t, m.takeCalls(), "daemon-reload")
		equal(t, m.serviceCommand(), bareCommand)
		equal(t, m.changes(), before)
	})
}

func TestABacklogOutlastsUpgradeRollbackAndRemoval(t *testing.T) {
	for name, olderPlugin := range map[string]func(*testing.T) string{
		"from this code":         currentPlugin,
		"from the first release": firstReleasePlugin,
	} {
		t.Run(name, func(t *testing.T) {
			eachFormat(t, func(t *testing.T, f format, m *machine) {
				older, current, n := f.olderPackage(t, olderPlugin(t)), rig.Build(t, f.file), newNode(m)
				f.installFile(m, older)
				m.takeCalls()
				service := m.startService()
				n.log(1000)
				n.kafka.AwaitCount(t, "logs", n.lines)
				n.awaitNoBacklog()

				n.queue(5000)
				f.installFile(m, current)
				service = n.restart(service)
				contains(t, service.Log(), "version "+version.Version)
				n.awaitNoBacklog()

				n.queue(4000)
				f.installFile(m, older)
				service = n.restart(service)
				n.awaitNoBacklog()

				n.queue(3000)
				contains(t, f.uninstall(m), "/var/lib/fluent-bit is kept", "still names kafka_go")
				equal(t, m.takeCalls(), "daemon-reload")
				n.stop(service)
				f.installFile(m, current)
				n.kafka.Each((*rig.Proxy).Up)
				service = m.startService()
				n.kafka.AwaitCount(t, "logs", n.lines)
				n.stop(service)
				equal(t, n.kafka.Audit(t, "logs", n.lines), rig.Audit{})
			})
		})
	}
}

// awaitNoBacklog waits for the acknowledgements, so that the next outage leaves no record in doubt.
func (n *node) awaitNoBacklog() {
	rig.WaitFor(n.t, "an empty buffer", func() (string, bool) {
		listing := n.run("fluent-bit-kafka", "buffer", "ls", "/var/lib/fluent-bit/kafka")
		return listing, !regexp.MustCompile(`logs +[1-9]`).MatchString(listing)
	})
}

func TestACommandOfTheUsersOwnIsKept(t *testing.T) {
	const own = "/opt/fluent-bit/bin/fluent-bit -c /etc/fluent-bit/own.yaml"
	for file, text := range map[string]string{
		"fluent-bit.service":                 "[Service]\nExecStart=" + own + "\n",
		"fluent-bit.service.d/override.conf": "[Service]\nExecStart=\nExecStart=" + own + "\n",
	} {
		eachFormat(t, func(t *testing.T, f format, m *machine) {
			m.write("/etc/systemd/system/"+file, text, 0o644)
			before := m.changes()
			contains(t, f.installFile(m, rig.Build(t, f.file)), "has a command of its own")
			equal(t, m.serviceCommand(), own)
			f.uninstall(m)
			equal(t, m.changes(), before)
		})
	}
}

func TestAPluginThatIsLoadedTwiceStillShipsAndReloads(t *testing.T) {
	for name, path := range map[string]string{"the same file": pluginFile, "a copy": "/usr/local/lib/out_kafka_go.so"} {
		t.Run(name, func(t *testing.T) {
			m, deb := newMachine(t), formats[0]
			n := newNode(m)
			m.copyIn(currentPlugin(t), path)
			plugins := strings.ReplaceAll(documented(t, "[PLUGINS]"), pluginFile, path)
			m.write("/etc/fluent-bit/plugins.conf", plugins, 0o644)
			m.run("sed", "-i", "1a\\    plugins_file /etc/fluent-bit/plugins.conf", configFile)
			said := deb.installFile(m, rig.Build(t, deb.file))
			equal(t, strings.Contains(said, "loads another copy"), path != pluginFile)
			service := m.startService()
			n.log(100)
			n.kafka.AwaitCount(t, "logs", n.lines)
			service.Signal(syscall.SIGHUP)
			service.Await("stream processor started", 2)
			n.log(100)
			n.kafka.AwaitCount(t, "logs", n.lines)
			n.stop(service)
			equal(t, n.kafka.Audit(t, "logs", n.lines), rig.Audit{})
		})
	}
}

func TestTheOtherWaysToLoadThePlugin(t *testing.T) {
	m, deb := newMachine(t), formats[0]
	deb.installFile(m, rig.Build(t, deb.file))
	m.write("/etc/fluent-bit/plugins.conf", documented(t, "[PLUGINS]"), 0o644)
	m.write(configFile, "[SERVICE]\n    plugins_file plugins.conf\n"+documented(t, "[OUTPUT]"), 0o644)
	m.write("/etc/fluent-bit/fluent-bit.yaml", documented(t, "plugins:\n"), 0o644)
	for _, file := range []string{configFile, "/etc/fluent-bit/fluent-bit.yaml"} {
		contains(t, m.run("/opt/fluent-bit/bin/fluent-bit", "--dry-run", "-c", file), "test is successful")
	}
}

func TestDependenciesAreDeclaredAndTrue(t *testing.T) {
	needPackages(t)
	contains(t, output(t, exec.Command("dpkg-deb", "--field", rig.Build(t, formats[0].file), "Depends")),
		"fluent-bit (>= 2.2), libc6 (>= 2.28)")
	if _, err := exec.LookPath("rpm"); err == nil {
		rpm := rig.Build(t, formats[1].file)
		contains(t, output(t, exec.Command("rpm", "--query", "--requires", "--package", rpm)),
			"fluent-bit >= 2.2", "glibc >= 2.28")
		contains(t, output(t, exec.Command("rpm", "--checksig", rpm)), "digests OK")
	}
	plugin, err := elf.Open(currentPlugin(t))
	rig.Check(t, err)
	symbols, err := plugin.ImportedSymbols()
	rig.Check(t, err)
	for _, symbol := range symbols {
		var minor int
		if _, err := fmt.Sscanf(symbol.Version, "GLIBC_2.%d", &minor); err == nil && minor > 28 {
			t.Errorf("%s needs %s, want at most GLIBC_2.28", symbol.Name, symbol.Version)
		}
	}
	rig.Check(t, plugin.Close())
}
