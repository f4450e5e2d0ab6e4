package rig

import (
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"
)

// These are the old versions of Apache Kafka that the Makefile downloads.
const (
	Kafka011 = "0.11.0.3"
	Kafka22  = "2.2.2"
)

// OldKafkaLibs is the directory of an old version's jars, beside ApacheLibs, or "" if there is none.
func OldKafkaLibs(version string) string {
	if ApacheLibs() == "" {
		return ""
	}
	libs := filepath.Clean(ApacheLibs()) + "-" + version
	if _, err := os.Stat(libs); err != nil {
		return ""
	}
	return libs
}

const logToConsole = `log4j.rootLogger=INFO, console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%p %m (%c)%n
`

// StartOldKafka runs one broker of an old version, with a ZooKeeper of its own. settings are the broker's.
func StartOldKafka(t T, version string, settings Keys) *Cluster {
	t.Helper()
	libs, dir := OldKafkaLibs(version), t.TempDir()
	if libs == "" {
		t.Fatalf("the jars of Kafka %s are missing; run make test-kafka", version)
	}
	jvm := []string{
		"-Dlog4j.configuration=file:" + WriteFile(t, dir, "log4j.properties", logToConsole),
		// These versions unmap their index files through classes that Java has since closed.
		"--add-opens=java.base/java.nio=ALL-UNNAMED", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
	}
	zooKeeper, direct, behindProxy := startZooKeeper(t, libs, jvm), FreeAddress(t), FreeAddress(t)
	proxy := StartProxy(t, behindProxy)
	listeners := []Listener{{"DIRECT", "PLAINTEXT", direct, ""}, {"PROXIED", "PLAINTEXT", behindProxy, proxy.Address}}
	settings = Keys{
		"broker.id": "0", "log.dirs": filepath.Join(dir, "data"), "inter.broker.listener.name": "DIRECT",
		"auto.create.topics.enable": "false", "log.cleaner.dedupe.buffer.size": "8000000",
		"log.retention.ms":  "-1", // EventTime may be older than the default of a week.
		"zookeeper.connect": zooKeeper, "zookeeper.session.timeout.ms": "60000",
		"offsets.topic.replication.factor": "1", "offsets.topic.num.partitions": "1",
	}.With(listenerSettings(listeners)).With(settings)

	config := WriteFile(t, dir, "server.properties", settings.properties())
	node := &Node{t: t, libs: libs, jvm: jvm, config: config, started: "started (kafka.server.KafkaServer)"}
	node.Start()
	node.Ready()
	return &Cluster{
		Proxies: []*Proxy{proxy}, Nodes: []*Node{node}, replicas: 1, options: []kgo.Opt{kgo.SeedBrokers(direct)},
	}
}

// startZooKeeper returns the address of a ZooKeeper that is ready.
func startZooKeeper(t T, libs string, jvm []string) string {
	t.Helper()
	address, dir := FreeAddress(t), t.TempDir()
	settings := Keys{"dataDir": dir, "forceSync": "no", "preAllocSize": "1024"}.
		With(listenKeys("clientPortAddress", "clientPort", address))
	config := WriteFile(t, dir, "zookeeper.properties", settings.properties())
	server := Run(t, java(libs, jvm, "org.apache.zookeeper.server.ZooKeeperServerMain", config))
	awaitJava(t, server, "binding to port")
	return address
}
