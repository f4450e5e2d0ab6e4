package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"go.yaml.in/yaml/v3"

	"kafka_go/internal/pipeline"
	"kafka_go/test/rig"
)

func projectFile(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(rig.Root(), name))
	rig.Check(t, err)
	return string(text)
}

// configIn returns the Fluent Bit configuration in a file, a ConfigMap or Helm values.
func configIn(t *testing.T, name string) (config string) {
	if filepath.Ext(name) != ".yaml" {
		return projectFile(t, name)
	}
	for document := range strings.SplitSeq(projectFile(t, name), "\n---\n") {
		var holder struct {
			Data   map[string]string
			Config struct{ Service, Inputs, Filters, Outputs string }
		}
		rig.Check(t, yaml.Unmarshal([]byte(document), &holder))
		config += holder.Data["fluent-bit.conf"] + holder.Config.Service + holder.Config.Inputs + holder.Config.Filters + holder.Config.Outputs
	}
	return config
}

// example is a shipped configuration, moved into a directory and onto loopback and otherwise unchanged.
type example struct {
	t                   *testing.T
	root, path, forward string
	text                string
}

func newExample(t *testing.T, name string) *example {
	kubernetesAPI := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"metadata":{"name":"web-1","namespace":"shop","labels":{"app":"web"}},"spec":{"nodeName":"node1"}}`)
	}))
	t.Cleanup(kubernetesAPI.Close)
	e := &example{t: t, root: t.TempDir(), forward: rig.FreeAddress(t)}
	port := func(address string) string { return strings.TrimPrefix(address, "127.0.0.1:") }
	e.text = strings.NewReplacer(
		"/var/", e.root+"/var/", "/etc/kafka", e.root+"/etc/kafka", "kube.var.", "kube"+strings.ReplaceAll(e.root, "/", ".")+".var.",
		"0.0.0.0", "127.0.0.1", "2020", port(rig.FreeAddress(t)), "24224", port(e.forward),
		"https://kubernetes.default.svc:443", kubernetesAPI.URL+"\n    Kube_Token_File "+rig.WriteFile(t, e.root, "token", "token"),
	).Replace(configIn(t, name))
	if e.path = "fluent-bit.conf"; name == "fluent-bit.yaml.example" {
		e.path = "fluent-bit.yaml"
	}
	e.path = rig.WriteFile(t, e.root, e.path, e.text)
	rig.WriteFile(t, e.root, "var/lib/fluent-bit/.keep", "")
	rig.WriteFile(t, e.root, "var/log/app/app.log", "hello\n")
	rig.WriteFile(t, e.root, "var/log/containers/web-1_shop_app-"+strings.Repeat("a", 64)+".log", "2026-06-09T17:33:22.592Z stdout F hello\n")
	return e
}

func (e *example) run(brokers, program string, args ...string) *rig.Process {
	cmd := exec.Command(program, append(args, "-c", e.path)...)
	cmd.Env = append(os.Environ(), "KAFKA_BROKERS="+brokers, "NODE_NAME=node1")
	return rig.Run(e.t, cmd)
}

func TestShippedConfigurationsRun(t *testing.T) {
	needFluentBit(t)
	t.Parallel()
	for _, name := range []string{
		"fluent-bit.conf.example", "fluent-bit.yaml.example", "deploy/image/fluent-bit.conf", "deploy/daemonset.yaml", "deploy/sidecar.yaml", "deploy/helm-values.yaml",
	} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			e, options, ca := newExample(t, name), []kfake.Opt{kfake.SeedTopics(1, "logs")}, rig.NewAuthority(t, "test CA")
			onNodes := strings.Contains(e.text, "kubernetes")
			if onNodes {
				options = append(options, kfake.TLS(ca.Issue(t, "127.0.0.1", time.Hour).TLS()), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "alice", password))
			}
			cluster := rig.StartFake(t, 1, options...)
			if onNodes {
				trusting := ca.TLS()
				trusting.RootCAs = ca.Pool()
				cluster.LogInWith(kgo.DialTLSConfig(trusting), kgo.SASL(scram.Auth{User: "alice", Pass: password}.AsSha512Mechanism()))
				mount(t, filepath.Dir(rig.WriteFile(t, e.root, "etc/kafka/.keep", "")), keys{"username": "alice", "password": password, "ca.crt": ca.CertPEM})
			}
			check := e.run(cluster.Brokers(), rig.Build(t, rig.CLI), "check")
			equal(t, fmt.Sprint(check.Wait(), strings.Contains(check.Log(), "warn")), "0 false")

			host := e.run(cluster.Brokers(), rig.FluentBit(), "-e", rig.Build(t, rig.Plugin))
			if host.Await("start-up check passed", 1); strings.Contains(name, "image") {
				conn, err := net.Dial("tcp", e.forward)
				rig.Check(t, err)
				_, err = conn.Write([]byte("\x93\xa3app\x01\x81\xa3log\xa5hello"))
				rig.Check(t, err)
				rig.Check(t, conn.Close())
			}
			record := cluster.Read(t, "logs", 1)[0]
			if contains(t, string(record.Value), `"message":"hello`); onNodes {
				contains(t, string(record.Key)+string(record.Value), `web-1{"source"`, `"host":"node1"`, `"labels":{"app":"web"}`)
			}
			host.Signal(syscall.SIGTERM)
			equal(t, host.Wait(), 0)
		})
	}
}

func TestReloadCorrectsTheBrokersAddress(t *testing.T) {
	needFluentBit(t)
	t.Parallel()
	e, cluster := newExample(t, "fluent-bit.conf.example"), rig.StartFake(t, 1, kfake.SeedTopics(1, "logs"))
	host := e.run(rig.FreeAddress(t), rig.FluentBit(), "-e", rig.Build(t, rig.Plugin))
	host.Await("Records are kept", 1)
	rig.Check(t, os.WriteFile(e.path, []byte(strings.ReplaceAll(e.text, "${KAFKA_BROKERS}", cluster.Brokers())), 0o600))
	host.Signal(syscall.SIGHUP)
	host.Await("successful reload done", 1)
	equal(t, len(cluster.Read(t, "logs", 1)), 1)
	contains(t, host.Log(), "reloading while Kafka is not taking records", "holds 1 records from an earlier run")
}

func TestMonitoringUsesRealMetrics(t *testing.T) {
	known, manual := map[string]bool{pipeline.LatencyMetric.Name + "_bucket": true}, projectFile(t, "docs/operations.md")
	for _, m := range pipeline.Metrics() {
		known[m.Name] = true
		contains(t, manual, "`"+m.Name+"`")
	}
	used := regexp.MustCompile(`fluentbit_kafka_go_(\w+)`).FindAllStringSubmatch(projectFile(t, "deploy/monitoring/alerts.yaml")+projectFile(t, "deploy/monitoring/dashboard.json"), -1)
	for _, match := range used {
		equal(t, match[1]+fmt.Sprint(known[match[1]]), match[1]+"true")
	}
	equal(t, len(used) > 0, true)
}
