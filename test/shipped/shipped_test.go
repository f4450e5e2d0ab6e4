package shipped_test

import (
	"cmp"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"kafka_go/test/rig"
	"kafka_go/test/shipped"
)

// expect checks some keys of a section. An empty value stands for a key that must not be there.
func expect(t *testing.T, name string, section, wanted rig.Keys) {
	t.Helper()
	for key, want := range wanted {
		if got := section[key]; !strings.EqualFold(got, want) {
			t.Errorf("%s: %s is %q, want %q", name, key, got, want)
		}
	}
}

func TestAllMakeTheSameChoices(t *testing.T) {
	for _, name := range shipped.All {
		config := shipped.Read(t, name)
		expect(t, name, config.Service, rig.Keys{
			"flush": "1", "scheduler.cap": "30", "http_server": "on", "health_check": "",
		})
		expect(t, name, config.Input, rig.Keys{"storage.type": "", "mem_buf_limit": "32M", "buffer_max_size": "16M"})
		expect(t, name, config.Output, rig.Keys{
			"workers": "1", "buffer_dir": "/var/lib/fluent-bit/kafka", "storage.total_limit_size": "",
		})
		if config.Service["hot_reload"] != "" {
			expect(t, name, config.Service, rig.Keys{"hot_reload.ensure_thread_safety": "off"})
		}
		if slices.Contains(shipped.Tailing, name) {
			expect(t, name, config.Input, rig.Keys{
				"db": "/var/lib/fluent-bit/tail.db", "db.locking": "on", "read_from_head": "on",
				"rotate_wait": "300", "skip_long_lines": "on",
			})
		}
	}
}

func TestNoOpenPortCanForceAReload(t *testing.T) {
	for _, name := range []string{shipped.DaemonSet, shipped.HelmValues, shipped.Sidecar, shipped.Image} {
		expect(t, name, shipped.Read(t, name).Service, rig.Keys{"hot_reload": ""})
	}
}

func TestPairsAgree(t *testing.T) {
	for first, second := range map[string]string{
		shipped.DaemonSet: shipped.HelmValues, shipped.ClassicExample: shipped.YAMLExample,
	} {
		want, got := shipped.Read(t, first), shipped.Read(t, second)
		if second == shipped.HelmValues {
			// The chart can turn reloading on, with its own hotReload.enabled.
			want.Service["hot_reload.ensure_thread_safety"] = "off"
			want.Service["parsers_file"] = "/fluent-bit/etc/conf/custom_parsers.conf"
			if got, want := shipped.Parsers(t, second), shipped.Parsers(t, first); got != want {
				t.Errorf("the parsers of %s are\n%s\nwant\n%s", second, got, want)
			}
		}
		if second == shipped.YAMLExample {
			delete(got.Output, "key") // It is there to show quoting.
		}
		for _, pair := range [][2]rig.Keys{
			{got.Service, want.Service}, {got.Input, want.Input}, {got.Filter, want.Filter}, {got.Output, want.Output},
		} {
			expect(t, second, pair[0], pair[1])
			expect(t, first, pair[1], pair[0])
		}
	}
}

func TestNodesKeepPrivateDataOut(t *testing.T) {
	for _, name := range shipped.OnNodes {
		config := shipped.Read(t, name)
		expect(t, name, config.Filter, rig.Keys{"annotations": "off", "k8s-logging.exclude": "on", "buffer_size": "0"})
		own := "/var/log/containers/any-name_logging_fluent-bit-" + strings.Repeat("a", 64) + ".log"
		if excluded, _ := filepath.Match(config.Input["exclude_path"], own); !excluded {
			t.Errorf("%s: exclude_path is %q, want it to match %s", name, config.Input["exclude_path"], own)
		}
	}
}

func TestImageHasItsDefaultsOnAnyHost(t *testing.T) {
	config := shipped.Text(t, shipped.Image)
	var want []string
	for _, match := range regexp.MustCompile(`\$\{(\w+):-(\w+)\}`).FindAllStringSubmatch(config, -1) {
		want = append(want, match[1]+"="+match[2])
	}
	if got := shipped.ImageEnvironment(t); !slices.Equal(got, want) {
		t.Errorf("the Dockerfile sets %v, want %v", got, want)
	}
	all := strings.Count(config, ":-")
	for tag, want := range map[string]int{"3.2.10": 0, "4.2.4": 0, "5.0.5": 0, "latest": 0, "5.1.1": all} {
		if got := strings.Count(shipped.ForHost(t, config, "fluent/fluent-bit:"+tag), ":-"); got != want {
			t.Errorf("for %s there are %d inline defaults, want %d", tag, got, want)
		}
	}
}

type volume struct {
	Name     string
	HostPath struct{ Path string } `yaml:"hostPath"`
	EmptyDir struct {
		SizeLimit string `yaml:"sizeLimit"`
	} `yaml:"emptyDir"`
}

type mount struct {
	Name      string
	MountPath string `yaml:"mountPath"`
	ReadOnly  bool   `yaml:"readOnly"`
}

type container struct {
	Mounts    []mount `yaml:"volumeMounts"`
	Resources struct{ Requests, Limits map[string]string }
	Readiness struct {
		HTTPGet struct{ Path string } `yaml:"httpGet"`
	} `yaml:"readinessProbe"`
}

type pod struct {
	GracePeriod    int    `yaml:"terminationGracePeriodSeconds"`
	PriorityClass  string `yaml:"priorityClassName"`
	Volumes        []volume
	Containers     []container
	InitContainers []container `yaml:"initContainers"`
}

// podIn returns the pod of a manifest, whose last document is its workload.
func podIn(t *testing.T, name string) pod {
	documents := strings.Split(shipped.File(t, name), "\n---\n")
	var workload struct {
		Spec struct{ Template struct{ Spec pod } }
	}
	rig.Check(t, yaml.Unmarshal([]byte(documents[len(documents)-1]), &workload))
	return workload.Spec.Template.Spec
}

func TestHelmValuesMakeTheDaemonSetsContainer(t *testing.T) {
	var values struct {
		Container container `yaml:",inline"`
		LogMounts []mount   `yaml:"daemonSetVolumeMounts"`
		Mounts    []mount   `yaml:"extraVolumeMounts"`
	}
	rig.Check(t, yaml.Unmarshal([]byte(shipped.File(t, shipped.HelmValues)), &values))
	got, want := values.Container, podIn(t, shipped.DaemonSet).Containers[0]
	got.Mounts = append(values.LogMounts, values.Mounts...)
	want.Mounts = slices.DeleteFunc(want.Mounts, func(m mount) bool { return m.Name == "config" })
	for _, mounts := range [][]mount{got.Mounts, want.Mounts} {
		slices.SortFunc(mounts, func(a, b mount) int { return cmp.Compare(a.Name, b.Name) })
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestDaemonSetHasWhatItsSettingsNeed(t *testing.T) {
	spec := podIn(t, shipped.DaemonSet)
	const dockerLogs = "/var/lib/docker/containers"
	if !slices.ContainsFunc(spec.Volumes, func(v volume) bool { return v.HostPath.Path == dockerLogs }) {
		t.Errorf("the volumes are %+v, want %s for the docker parser", spec.Volumes, dockerLogs)
	}
	quota := regexp.MustCompile(`(?s)kind: ResourceQuota.*?values: \[(.*?)\]`)
	if got := quota.FindStringSubmatch(shipped.File(t, shipped.DaemonSet)); got == nil || got[1] != spec.PriorityClass {
		t.Errorf("the ResourceQuota is %q, want one for %s", got, spec.PriorityClass)
	}
}

func TestSidecarStaysWithinItsVolume(t *testing.T) {
	config, volumes := shipped.Read(t, shipped.Sidecar), podIn(t, shipped.Sidecar).Volumes
	state := volumes[slices.IndexFunc(volumes, func(v volume) bool { return v.Name == "state" })]
	limit, err := humanize.ParseBytes(state.EmptyDir.SizeLimit)
	rig.Check(t, err)
	buffer, err := humanize.ParseBytes(config.Output["buffer_size"])
	rig.Check(t, err)
	const leastForDeadLetters, reserve = 64 << 20, 64 << 20
	if most := buffer + max(buffer, leastForDeadLetters) + reserve; most > limit*4/5 {
		t.Errorf("buffer_dir can reach %d bytes, want at most four fifths of the volume's %d", most, limit)
	}
	expect(t, shipped.Sidecar, config.Service, rig.Keys{"storage.path": ""})
}

func TestThereIsTimeToStop(t *testing.T) {
	var values pod
	rig.Check(t, yaml.Unmarshal([]byte(shipped.File(t, shipped.HelmValues)), &values))
	var compose struct {
		Services map[string]struct {
			GracePeriod time.Duration `yaml:"stop_grace_period"`
		}
	}
	rig.Check(t, yaml.Unmarshal([]byte(shipped.File(t, "deploy/compose.yaml")), &compose))
	for name, allowed := range map[string]time.Duration{
		shipped.DaemonSet:  time.Duration(podIn(t, shipped.DaemonSet).GracePeriod) * time.Second,
		shipped.Sidecar:    time.Duration(podIn(t, shipped.Sidecar).GracePeriod) * time.Second,
		shipped.HelmValues: time.Duration(values.GracePeriod) * time.Second,
		shipped.Image:      compose.Services["fluent-bit"].GracePeriod,
	} {
		config := shipped.Read(t, name)
		grace, err := time.ParseDuration(cmp.Or(config.Service["grace"], "5") + "s")
		rig.Check(t, err)
		shutdown, err := time.ParseDuration(cmp.Or(config.Output["shutdown_timeout"], "10s"))
		rig.Check(t, err)
		if allowed <= grace+shutdown {
			t.Errorf("%s is killed after %v, want more than %v", name, allowed, grace+shutdown)
		}
	}
}
