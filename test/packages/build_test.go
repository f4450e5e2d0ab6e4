package packages

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"kafka_go/internal/version"
	"kafka_go/test/rig"
)

func needPackages(t *testing.T) {
	if os.Getenv("PACKAGES") == "" {
		t.Skip("run make test-packages")
	}
}

// format is a kind of package, with the commands that manage it.
type format struct {
	extension, file string
	install, remove []string
	verify          []string
}

var formats = []format{
	{
		extension: "deb", file: "dist/fluent-bit-kafka_" + version.Version + "_" + runtime.GOARCH + ".deb",
		install: []string{"dpkg", "--install"}, remove: []string{"dpkg", "--purge"},
		verify: []string{"dpkg", "--verify"},
	},
	{
		extension: "rpm", file: "dist/fluent-bit-kafka-" + version.Version + "-1." + rpmMachine + ".rpm",
		// On Debian, rpm's database knows of neither glibc nor Fluent Bit.
		install: []string{"rpm", "--upgrade", "--oldpackage", "--nodeps"}, remove: []string{"rpm", "--erase"},
		verify: []string{"rpm", "--verify", "--nodeps"},
	},
}

var rpmMachine = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]

const stage = "bin/linux-" + runtime.GOARCH

func eachFormat(t *testing.T, test func(t *testing.T, f format, m *machine)) {
	for _, f := range formats {
		t.Run(f.extension, func(t *testing.T) {
			if _, err := exec.LookPath(f.install[0]); err != nil {
				t.Skip(err)
			}
			test(t, f, newMachine(t))
		})
	}
}

func (f format) installFile(m *machine, file string) string {
	m.t.Helper()
	m.copyIn(file, "/run/package."+f.extension)
	return m.run(append(f.install, "/run/package."+f.extension)...)
}

func (f format) uninstall(m *machine) string { return m.run(append(f.remove, "fluent-bit-kafka")...) }

// olderPackage has the given plugin in a package of an earlier version.
func (f format) olderPackage(t *testing.T, plugin string) string {
	dir := t.TempDir()
	files, file := filepath.Join(dir, "stage"), filepath.Join(dir, "older."+f.extension)
	output(t, exec.Command("cp", "-r", rig.Build(t, stage), files))
	output(t, exec.Command("cp", plugin, filepath.Join(files, "bin/out_kafka_go.so")))
	nfpm := exec.Command(rig.Build(t, "bin/nfpm"), "package", "--config", "packaging/nfpm.yaml", "--target", file)
	nfpm.Dir, nfpm.Env = rig.Root(), []string{"STAGE=" + files, "VERSION=0.1.0", "GLIBC=2.28", "ARCH=" + runtime.GOARCH}
	output(t, nfpm)
	return file
}

func currentPlugin(t *testing.T) string {
	return filepath.Join(rig.Build(t, stage), "bin/out_kafka_go.so")
}

// firstRelease is the commit whose disk buffer every later release must open.
const firstRelease = "04a8c92"

// firstReleasePlugin builds it once, and keeps it in bin.
func firstReleasePlugin(t *testing.T) string {
	plugin := filepath.Join(rig.Root(), "bin", firstRelease, "out_kafka_go.so")
	if _, err := os.Stat(plugin); err == nil {
		return plugin
	}
	source := t.TempDir()
	archive := filepath.Join(source, "source.tar")
	if exec.Command("git", "-C", rig.Root(), "archive", "--output", archive, firstRelease).Run() != nil {
		t.Skip("needs the repository's history")
	}
	output(t, exec.Command("tar", "-C", source, "-xf", archive))
	output(t, exec.Command("go", "build", "-C", source, "-trimpath", "-buildmode=c-shared", "-o", plugin, "./plugin"))
	return plugin
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	said, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, said[max(len(said)-4000, 0):])
	}
	return string(said)
}

func sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}
