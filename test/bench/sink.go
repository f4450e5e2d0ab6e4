package main

import (
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka_go/format/otlp"
	"kafka_go/test/rig"
	"kafka_go/test/workload"
)

// network is what lies between an output and its broker.
type network struct {
	secure     bool // The broker asks for SASL_SSL.
	roundTrip  time.Duration
	partitions int32 // The topic "logs" has this many, or 12 if this is zero.
	keeps      bool  // The broker keeps its batches, for eachRecord.
	// signal is set if the values are OTLP requests. The broker then counts the records inside them.
	signal otlp.Signal
}

// sink is an embedded broker that counts what it is sent, and acknowledges it.
type sink struct {
	address                  string
	ca                       string // This is the path of its authority's certificate, if it is secure.
	requests, records, bytes atomic.Int64

	signal otlp.Signal
	keeps  bool
	mu     sync.Mutex
	kept   []keptBatch
}

// keptBatch is decoded only after the run, so that the broker takes little CPU during it.
type keptBatch struct {
	topic   string
	batch   []byte
	arrived time.Time
}

const user, password = "bench", "bench-password"

func startSink(t rig.T, n network) *sink {
	s := &sink{keeps: n.keeps, signal: n.signal}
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
		options = append(options, kfake.TLS(ca.Issue(t, "127.0.0.1", time.Hour).TLS()), kfake.EnableSASL(),
			kfake.Superuser("SCRAM-SHA-512", user, password))
	}
	var cluster *kfake.Cluster
	if n.roundTrip > 0 {
		proxied := rig.StartFake(t, 1, options...)
		proxied.Proxies[0].Delay.Store(int64(n.roundTrip / 2))
		cluster = proxied.Fake
	} else {
		onLoopback := func(network, _ string) (net.Listener, error) { return net.Listen(network, "127.0.0.1:0") }
		var err error
		cluster, err = kfake.NewCluster(append(options, kfake.ListenFn(onLoopback))...)
		rig.Check(t, err)
		t.Cleanup(cluster.Close)
	}
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		produce, _ := request.(*kmsg.ProduceRequest)
		if s.keeps {
			s.keep(produce)
		}
		return s.acknowledge(produce), nil, true
	})
	s.address = cluster.ListenAddrs()[0]
	return s
}

func (s *sink) acknowledge(request *kmsg.ProduceRequest) kmsg.Response {
	const countAt = 57
	s.requests.Add(1)
	response := &kmsg.ProduceResponse{Version: request.Version}
	for _, topic := range request.Topics {
		answer := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
		for _, partition := range topic.Partitions {
			s.bytes.Add(int64(len(partition.Records)))
			if s.signal != 0 {
				s.records.Add(int64(recordsInRequests(s.signal, partition.Records)))
			} else {
				s.records.Add(int64(binary.BigEndian.Uint32(partition.Records[countAt:])))
			}
			ack := kmsg.NewProduceResponseTopicPartition()
			ack.Partition = partition.Partition
			answer.Partitions = append(answer.Partitions, ack)
		}
		response.Topics = append(response.Topics, answer)
	}
	return response
}

func (s *sink) keep(request *kmsg.ProduceRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, topic := range request.Topics {
		for _, partition := range topic.Partitions {
			s.kept = append(s.kept, keptBatch{topic.Topic, slices.Clone(partition.Records), time.Now()})
		}
	}
}

// eachRecord visits the records of the kept batches.
func (s *sink) eachRecord(t rig.T, visit func(topic string, value []byte, arrived time.Time)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	decompressor := kgo.DefaultDecompressor()
	for _, kept := range s.kept {
		batches := &kmsg.FetchResponseTopicPartition{RecordBatches: kept.batch}
		decoded, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, batches, decompressor, nil)
		rig.Check(t, decoded.Err)
		for _, record := range decoded.Records {
			visit(kept.topic, record.Value, kept.arrived)
		}
	}
}
