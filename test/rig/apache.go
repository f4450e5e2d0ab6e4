package rig

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ApacheLibs is the directory of Apache Kafka's jars, or "" if the tests are to do without it.
func ApacheLibs() string { return os.Getenv("KAFKA_LIBS") }

// Node is one Apache Kafka process. In KRaft mode it is both broker and controller.
type Node struct {
	*Process
	t       T
	libs    string
	jvm     []string // These options apply at every start.
	config  string
	started string // It prints this once it serves.
}

// Listener is an extra listener of a one-node cluster.
type Listener struct {
	Name, Protocol, Address string
	Advertised              string // It defaults to Address.
}

// Apache describes a cluster of Apache Kafka.
type Apache struct {
	Nodes     int
	Listeners []Listener
	Settings  Keys
	JVM       []string
}

const clusterID = "a2Fma2FfZ29fdGVzdGluZw"

// StartApache runs Apache Kafka in KRaft mode.
func StartApache(t T, a Apache) *Cluster {
	t.Helper()
	c := &Cluster{replicas: int16(a.Nodes)}
	var controllers, voters, direct []string
	for id := range a.Nodes {
		controllers, direct = append(controllers, FreeAddress(t)), append(direct, FreeAddress(t))
		voters = append(voters, fmt.Sprintf("%d@%s", id, controllers[id]))
	}
	for id := range a.Nodes {
		behindProxy, dir := FreeAddress(t), t.TempDir()
		c.Proxies = append(c.Proxies, StartProxy(t, behindProxy))
		listeners := append([]Listener{
			{"CONTROLLER", "PLAINTEXT", controllers[id], ""}, {"DIRECT", "PLAINTEXT", direct[id], ""},
			{"PROXIED", "PLAINTEXT", behindProxy, c.Proxies[id].Address},
		}, a.Listeners...)
		settings := Keys{
			"node.id": fmt.Sprint(id), "process.roles": "broker,controller", "log.dirs": filepath.Join(dir, "data"),
			"controller.quorum.voters": strings.Join(voters, ","), "controller.listener.names": "CONTROLLER",
			"inter.broker.listener.name": "DIRECT", "min.insync.replicas": fmt.Sprint(a.Nodes/2 + 1),
			"auto.create.topics.enable": "false", "log.cleaner.dedupe.buffer.size": "8000000",
			"offsets.topic.replication.factor": fmt.Sprint(a.Nodes), "offsets.topic.num.partitions": "1",
		}.With(listenerSettings(listeners)).With(a.Settings)
		config := WriteFile(t, dir, "server.properties", settings.properties())
		node := &Node{t: t, libs: ApacheLibs(), jvm: a.JVM, config: config, started: "Kafka Server started"}
		format := java(node.libs, nil, "kafka.tools.StorageTool", "format", "-t", clusterID, "-c", config)
		if out, err := format.CombinedOutput(); err != nil {
			t.Fatalf("formatting Kafka's storage: %v\n%s", err, out)
		}
		c.Nodes = append(c.Nodes, node)
	}
	for _, node := range c.Nodes {
		node.Start()
	}
	for _, node := range c.Nodes {
		node.Ready()
	}
	c.options = []kgo.Opt{kgo.SeedBrokers(direct...)}
	c.adminWithin(t, LongPatience, func(ctx context.Context, admin *kadm.Client) error {
		brokers, err := admin.ListBrokers(ctx)
		if err == nil && len(brokers) < a.Nodes {
			err = fmt.Errorf("only %d brokers have joined", len(brokers))
		}
		return err
	})
	return c
}

func listenerSettings(listeners []Listener) Keys {
	var bound, advertised, protocols []string
	for _, l := range listeners {
		if l.Advertised == "" {
			l.Advertised = l.Address
		}
		bound, advertised = append(bound, l.Name+"://"+l.Address), append(advertised, l.Name+"://"+l.Advertised)
		protocols = append(protocols, l.Name+":"+l.Protocol)
	}
	return Keys{
		"listeners": strings.Join(bound, ","), "advertised.listeners": strings.Join(advertised, ","),
		"listener.security.protocol.map": strings.Join(protocols, ","),
	}
}

// properties returns the keys as a Java properties file.
func (k Keys) properties() string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(k)) {
		fmt.Fprintf(&text, "%s=%s\n", key, k[key])
	}
	return text.String()
}

func java(libs string, options []string, args ...string) *exec.Cmd {
	quickStart := []string{"-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(libs, "*")}
	return exec.Command("java", slices.Concat(options, quickStart, args)...)
}

// Start runs the node, at first or after it was killed.
func (n *Node) Start() { n.Process = Run(n.t, java(n.libs, n.jvm, "kafka.Kafka", n.config)) }

// Ready waits until the node serves.
func (n *Node) Ready() {
	n.t.Helper()
	awaitJava(n.t, n.Process, n.started)
}

// awaitJava waits until a server prints that it is ready. On a busy machine, Java can take a minute to get there.
func awaitJava(t T, server *Process, ready string) {
	t.Helper()
	WaitWithin(t, LongPatience, strconv.Quote(ready), func() (string, bool) {
		return server.Tail(), server.Ended() || strings.Contains(server.Log(), ready)
	})
	server.Await(ready, 1) // This fails at once if the server has ended.
}
