package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"kafka_go/test/rig"
	"kafka_go/test/shipped"
	"kafka_go/test/workload"
)

// example is a shipped configuration, moved into a directory and onto loopback and otherwise unchanged.
// It comes with a broker, an API server and a program that logs.
type example struct {
	t                *testing.T
	name             string
	root, path, text string
	forward, monitor string // These are the addresses that Fluent Bit listens on.
	onNode           bool
	environment      []string // These variables are added for Fluent Bit.
	cluster          *rig.Cluster

	api     *http.ServeMux
	random  *rand.Rand
	pod     *workload.Pod // On a node, print logs from this pod.
	printed int           // This counts the numbered lines so far.
}

func forEachExample(t *testing.T, names []string, test func(t *testing.T, e *example)) {
	needFluentBit(t)
	t.Parallel()
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			test(t, newExample(t, name))
		})
	}
}

func newExample(t *testing.T, name string) *example {
	root, err := os.MkdirTemp("", "node") // It is a part of each tag, so it has no test's name in it.
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, os.RemoveAll(root)) })
	e := &example{
		t: t, name: name, root: root, forward: rig.FreeAddress(t), monitor: rig.FreeAddress(t),
		onNode: shipped.Read(t, name).Filter != nil, api: http.NewServeMux(), random: rand.New(rand.NewPCG(1, 2)),
	}
	apiServer := httptest.NewServer(e.api)
	t.Cleanup(apiServer.Close)
	port := func(address string) string { return strings.TrimPrefix(address, "127.0.0.1:") }
	e.text = strings.NewReplacer(
		"/var/", root+"/var/", "/etc/kafka", root+"/etc/kafka",
		"/etc/fluent-bit/", root+"/", "/fluent-bit/etc/conf/", root+"/",
		"kube.var.", "kube"+strings.ReplaceAll(root, "/", ".")+".var.",
		"0.0.0.0", "127.0.0.1", "2020", port(e.monitor), "24224", port(e.forward),
		"https://kubernetes.default.svc:443", apiServer.URL+
			"\n    Kube_Token_File "+rig.WriteFile(t, root, "token", "token")+
			"\n    Kube_Namespace_File "+filepath.Join(root, "none"),
	).Replace(shipped.Text(t, name))
	file := "fluent-bit.conf"
	if name == shipped.YAMLExample {
		file = "fluent-bit.yaml"
	}
	e.path = rig.WriteFile(t, root, file, e.text)
	rig.WriteFile(t, root, "var/lib/fluent-bit/.keep", "")
	if e.onNode {
		rig.WriteFile(t, root, "custom_parsers.conf", shipped.Parsers(t, name))
		e.cluster, e.pod = e.startSecuredCluster(), e.addPod("shop", "web-1")
	} else {
		e.cluster = rig.StartFake(t, 1, kfake.SeedTopics(1, "logs"))
		rig.WriteFile(t, root, appLog, "")
	}
	return e
}

const appLog = "var/log/app/app.log"

// startSecuredCluster also mounts the Secret that a node's configuration expects.
func (e *example) startSecuredCluster() *rig.Cluster {
	ca := rig.NewAuthority(e.t, "test CA")
	cluster := rig.StartFake(e.t, 1, kfake.SeedTopics(1, "logs"),
		kfake.TLS(ca.Issue(e.t, "127.0.0.1", time.Hour).TLS()),
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "alice", password))
	trusting := ca.TLS()
	trusting.RootCAs = ca.Pool()
	login := scram.Auth{User: "alice", Pass: password}.AsSha512Mechanism()
	cluster.LogInWith(kgo.DialTLSConfig(trusting), kgo.SASL(login))
	secret := filepath.Dir(rig.WriteFile(e.t, e.root, "etc/kafka/.keep", ""))
	mount(e.t, secret, keys{"username": "alice", "password": password, "ca.crt": ca.CertPEM})
	return cluster
}

// addPod makes a pod's log, and has the API server answer for it.
func (e *example) addPod(namespace, name string, annotations ...string) *workload.Pod {
	pod, err := workload.NewPod(e.root, namespace, name, "app", e.random)
	rig.Check(e.t, err)
	e.t.Cleanup(func() { rig.Check(e.t, pod.Close()) })
	pod.Annotations = strings.Join(annotations, ",")
	object := pod.Object()
	e.api.HandleFunc("/api/v1/namespaces/"+namespace+"/pods/"+name, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, object)
	})
	return pod
}

func (e *example) run(brokers, program string, args ...string) *rig.Process {
	cmd := exec.Command(program, append(args, "-c", e.path)...)
	cmd.Dir, cmd.Env = e.root, append(os.Environ(), "KAFKA_BROKERS="+brokers, "NODE_NAME=node1")
	cmd.Env = append(cmd.Env, e.environment...)
	return rig.Run(e.t, cmd)
}

// start runs Fluent Bit, and waits until it is ready.
func (e *example) start() *rig.Process {
	host := e.run(e.cluster.Brokers(), rig.FluentBit(), "-e", rig.Build(e.t, rig.Plugin))
	host.Await("stream processor started", 1)
	return host
}

// print logs lines in the way that the configuration takes them.
func (e *example) print(lines ...string) {
	switch {
	case e.onNode:
		for _, line := range lines {
			rig.Check(e.t, e.pod.Print(line))
		}
	case e.name == shipped.Image:
		conn, err := net.Dial("tcp", e.forward)
		rig.Check(e.t, err)
		for _, line := range lines {
			_, err = conn.Write(msgp.AppendString([]byte("\x93\xa3app\x01\x81\xa3log"), line))
			rig.Check(e.t, err)
		}
		rig.Check(e.t, conn.Close())
	default:
		log, err := os.OpenFile(filepath.Join(e.root, appLog), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
		rig.Check(e.t, err)
		_, err = log.WriteString(strings.Join(lines, "\n") + "\n")
		rig.Check(e.t, err)
		rig.Check(e.t, log.Close())
	}
}

// printNumbered logs the next lines of a numbered stream.
func (e *example) printNumbered(count int) {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = workload.ContainerLine(e.random, 0, e.printed)
		e.printed++
	}
	e.print(lines...)
}

// rotate renames the log, as the kubelet or logrotate does.
func (e *example) rotate() {
	if e.onNode {
		rig.Check(e.t, e.pod.Rotate())
		return
	}
	log := filepath.Join(e.root, appLog)
	rig.Check(e.t, os.Rename(log, fmt.Sprint(log, ".", e.printed)))
	rig.WriteFile(e.t, e.root, appLog, "")
}

// lost counts the numbered lines that the topic lacks.
func (e *example) lost() int {
	seen := map[int]bool{}
	e.cluster.Scan(e.t, "logs", func(record *kgo.Record) { seen[workload.LineNumber(record.Value)] = true })
	delete(seen, -1)
	return e.printed - len(seen)
}

// expectNoLoss waits for all the numbered lines. Retried chunks come in any order, so no line marks the end.
func (e *example) expectNoLoss(host *rig.Process) {
	e.t.Helper()
	e.expectNoLossWithin(rig.Patience, host)
}

// expectNoLossAfterRetries allows for Fluent Bit's pauses between retries, which scheduler.cap lets reach 30 seconds.
func (e *example) expectNoLossAfterRetries(host *rig.Process) {
	e.t.Helper()
	e.expectNoLossWithin(rig.LongPatience, host)
}

func (e *example) expectNoLossWithin(limit time.Duration, host *rig.Process) {
	e.t.Helper()
	rig.WaitWithin(e.t, limit, fmt.Sprint("all ", e.printed, " lines"), func() (string, bool) {
		time.Sleep(200 * time.Millisecond) // Reading the whole topic is costly.
		if count := e.cluster.Count(e.t, "logs"); count < e.printed {
			return fmt.Sprintf("%d records, and this log:\n%s", count, host.Tail()), false
		}
		lost := e.lost()
		return fmt.Sprintf("%d missing, and this log:\n%s", lost, host.Tail()), lost == 0
	})
}
