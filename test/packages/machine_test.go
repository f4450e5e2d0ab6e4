// Package packages installs, upgrades and removes the .deb and the .rpm, in a private copy of this machine's root.
package packages

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kafka_go/test/rig"
)

// privateRoot runs in a mount namespace of its own. It lays a tmpfs over the whole root, so every write ends with it.
const privateRoot = `set -e
mount -t tmpfs tmpfs "$1"
cd "$1"
mkdir changes work root
mount -t overlay overlay -o lowerdir=/,upperdir=changes,workdir=work root
mount --bind /proc root/proc
mount --rbind /dev root/dev
mount -t tmpfs tmpfs root/run
mkdir -p root/run/changes root/run/systemd/system
mount --bind changes root/run/changes
exec chroot root sh -c 'echo ready; exec sleep infinity'
`

// recorder stands in for the commands that talk to systemd, which is not running.
const recorder = "#!/bin/sh\necho \"$*\" >> /run/calls\n"

// officialUnit has the command of the unit in Fluent Bit's package, whose build leaves the doubled slash.
const officialUnit = "[Service]\nExecStart=/opt/fluent-bit/bin/fluent-bit -c //etc/fluent-bit/fluent-bit.conf\n"

// machine is a private root in which Fluent Bit is installed as its official package lays it out.
type machine struct {
	t   *testing.T
	pid string
}

func newMachine(t *testing.T) *machine {
	needPackages(t)
	if rig.FluentBit() == "" || os.Getuid() != 0 {
		t.Skip("needs root, and fluent-bit on PATH or named by FLUENT_BIT")
	}
	holder := exec.Command("unshare", "--mount", "--propagation", "private", "sh", "-c", privateRoot, "sh", t.TempDir())
	rig.Run(t, holder).Await("ready", 1)
	m := &machine{t, fmt.Sprint(holder.Process.Pid)}
	m.write("/usr/bin/systemctl", recorder, 0o755)
	m.write("/usr/bin/deb-systemd-invoke", recorder, 0o755)

	const tree = "/run/fluent-bit"
	m.copyIn(rig.FluentBit(), tree+"/opt/fluent-bit/bin/fluent-bit")
	m.write(tree+"/usr/lib/systemd/system/fluent-bit.service", officialUnit, 0o644)
	m.write(tree+"/etc/fluent-bit/fluent-bit.conf", "[OUTPUT]\n    name null\n", 0o644)
	m.write(tree+"/DEBIAN/control",
		"Package: fluent-bit\nVersion: 5.1.1\nArchitecture: all\nMaintainer: test\nDescription: stand-in\n", 0o644)
	m.run("dpkg-deb", "--build", "-Znone", tree, tree+".deb")
	m.run("dpkg", "--install", tree+".deb")
	return m
}

// path is where the test sees one of the machine's files.
func (m *machine) path(name string) string { return "/proc/" + m.pid + "/root" + name }

func (m *machine) write(name, content string, mode fs.FileMode) {
	m.t.Helper()
	rig.Check(m.t, os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	rig.Check(m.t, os.WriteFile(m.path(name), []byte(content), mode))
}

func (m *machine) copyIn(from, name string) {
	m.t.Helper()
	content, err := os.ReadFile(from)
	rig.Check(m.t, err)
	m.write(name, string(content), 0o755)
}

func (m *machine) command(args ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--target", m.pid, "--mount", "--root", "--wd"}, args...)...)
}

func (m *machine) run(args ...string) string {
	m.t.Helper()
	return output(m.t, m.command(args...))
}

// takeCalls returns what systemd has been asked to do since the last time.
func (m *machine) takeCalls() string {
	calls, _ := os.ReadFile(m.path("/run/calls")) // There may have been none.
	m.write("/run/calls", "", 0o644)
	return strings.ReplaceAll(strings.TrimSpace(string(calls)), "\n", "; ")
}

var commandLine = regexp.MustCompile(`Command Line: (.*)`)

// serviceCommand has systemd check the unit with its drop-ins, and say what it would run.
func (m *machine) serviceCommand() string {
	m.t.Helper()
	complaints := m.run("systemd-analyze", "verify", "fluent-bit.service")
	if strings.Contains(complaints, "fluent-bit") {
		m.t.Errorf("got %q from systemd-analyze, want no complaint", complaints)
	}
	dump := m.run("env", "SYSTEMD_LOG_LEVEL=debug", "systemd-analyze", "verify", "fluent-bit.service")
	commands := commandLine.FindAllStringSubmatch(dump, -1)
	if len(commands) != 1 {
		m.t.Fatalf("got the commands %q, want one", commands)
	}
	return commands[0][1]
}

func (m *machine) startService() *rig.Process {
	m.t.Helper()
	service := rig.Run(m.t, m.command(strings.Fields(m.serviceCommand())...))
	service.Await("stream processor started", 1)
	return service
}

// bookkeeping is what the package managers and the test write for themselves.
var bookkeeping = regexp.MustCompile(`^/(root|tmp|var/(tmp|log|cache|lib/(dpkg|rpm)))(/|$)`)

// changes lists the files that differ from the real root's, and the directories that it lacks.
func (m *machine) changes() string {
	var changed []string
	for line := range strings.Lines(m.run("find", "/run/changes", "-mindepth", "1", "-printf", "%y /%P\n")) {
		kind, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		// On Debian, rpm cannot know that a shell's package shares an empty directory, and removes it.
		entries, err := os.ReadDir(name)
		isRealDirectory := err == nil && (kind == "d" || len(entries) == 0)
		if !isRealDirectory && !bookkeeping.MatchString(name) {
			changed = append(changed, name)
		}
	}
	return strings.Join(sorted(changed), "\n")
}
