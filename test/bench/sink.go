package main

import (
	"encoding/binary"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

// network is what lies between an output and its broker.
type network struct {
	secure     bool // SASL_SSL
	roundTrip  time.Duration
	partitions int32 // of the topic "logs"; 12 if zero
}

// sink is an embedded broker that counts what it is sent, acknowledges it, and keeps nothing.
type sink struct {
	address        string
	ca             string // a path, if it is secure
	records, bytes atomic.Int64
}

const user, password = "bench", "bench-password"

func startSink(t rig.T, n network) *sink {
	s := &sink{}
	if n.partitions == 0 {
		n.partitions = 12
	}
	options := []kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(n.partitions, "logs")}
	for pod := range workload.Pods {
		options = append(options, kfake.SeedTopics(3, fmt.Sprintf("logs-team-%d", pod)))
	}
	if n.secure {
		ca := rig.NewAuthority(t, "bench")
		s.ca = rig.WriteFile(t, t.TempDir(), "ca.pem", ca.CertPEM)
		options = append(options, kfake.TLS(ca.Issue(t, "127.0.0.1", time.Hour).TLS()), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", user, password))
	}
	var cluster *kfake.Cluster
	if n.roundTrip > 0 {
		proxied := rig.StartFake(t, 1, options...)
		proxied.Proxies[0].Delay.Store(int64(n.roundTrip / 2))
		cluster = proxied.Fake
	} else {
		var err error
		cluster, err = kfake.NewCluster(append(options, kfake.ListenFn(func(network, _ string) (net.Listener, error) { return net.Listen(network, "127.0.0.1:0") }))...)
		rig.Check(t, err)
		t.Cleanup(cluster.Close)
	}
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		produce, _ := request.(*kmsg.ProduceRequest)
		return s.acknowledge(produce), nil, true
	})
	s.address = cluster.ListenAddrs()[0]
	return s
}

func (s *sink) acknowledge(request *kmsg.ProduceRequest) kmsg.Response {
	const countAt = 57
	response := &kmsg.ProduceResponse{Version: request.Version}
	for _, topic := range request.Topics {
		answer := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
		for _, partition := range topic.Partitions {
			s.bytes.Add(int64(len(partition.Records)))
			s.records.Add(int64(binary.BigEndian.Uint32(partition.Records[countAt:])))
			ack := kmsg.NewProduceResponseTopicPartition()
			ack.Partition = partition.Partition
			answer.Partitions = append(answer.Partitions, ack)
		}
		response.Topics = append(response.Topics, answer)
	}
	return response
}
