package kafka

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/describeconfigs"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// Status is how one step of a check went.
type Status string

// The statuses. Only Failed means that records would not be delivered.
const (
	Passed  Status = "ok"
	Warned  Status = "warn"
	Failed  Status = "fail"
	Skipped Status = "skip"
)

// Step is one line of a check.
type Step struct {
	Status  Status `json:"status"`
	Name    string `json:"step"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
	Cause   Cause  `json:"cause,omitempty"`
}

const (
	firstAuthorizedOperations = 8 // the Metadata version that tells what we may do, Kafka 2.3
	writeOperation            = 1 << 4
	topicResource             = 2
	brokerResource            = 4
)

// Check walks the way from this host to the leaders of the topics. It writes nothing and creates no topic.
func Check(ctx context.Context, cfg Config, topics []string) []Step {
	k := &checker{ctx: ctx, dialer: newDialer(&cfg), reached: map[string]reached{}}
	defer k.close()
	k.reach(cfg.Brokers)
	var response *metadata.Response
	for _, address := range cfg.Brokers {
		if k.walk(address) && response == nil {
			response = k.fetchMetadata(k.reached[address].conn, topics)
		}
	}
	if response == nil {
		return k.steps
	}
	for i := range k.steps {
		if k.steps[i].Status == Failed { // one bootstrap broker is enough
			k.steps[i].Status = Warned
		}
	}
	for _, topic := range topics {
		k.checkTopic(topic, response)
	}
	return k.steps
}

type checker struct {
	ctx     context.Context
	dialer  *dialer
	reached map[string]reached
	conn    *conn // that gave the metadata
	steps   []Step
}

type reached struct {
	conn    *conn
	problem *Problem
}

func (k *checker) close() {
	for _, r := range k.reached {
		if r.conn != nil {
			r.conn.close()
		}
	}
}

func (k *checker) add(status Status, name, subject, detail string) {
	k.steps = append(k.steps, Step{Status: status, Name: name, Subject: subject, Detail: detail})
}

func (k *checker) fail(name, subject string, problem *Problem) {
	k.steps = append(k.steps, Step{Failed, name, subject, problem.Advice(), problem.Cause})
}

// reach dials the addresses that it has not yet, all at once.
func (k *checker) reach(addresses []string) {
	addresses = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(addresses))), func(address string) bool {
		_, done := k.reached[address]
		return done
	})
	results := make([]reached, len(addresses))
	var dials sync.WaitGroup
	for i, address := range addresses {
		dials.Go(func() { results[i].conn, results[i].problem = k.dialer.dial(k.ctx, address) })
	}
	dials.Wait()
	for i, address := range addresses {
		k.reached[address] = results[i]
	}
}

// walk reports each stage of connecting to a bootstrap broker, and whether all went well.
func (k *checker) walk(address string) bool {
	cfg, r := k.dialer.cfg, k.reached[address]
	for stage := StageDNS; stage < StageMetadata; stage++ {
		switch {
		case r.problem != nil && stage == r.problem.Stage:
			k.fail(stage.String(), address, r.problem)
			return false
		case stage == StageTLS && cfg.TLS == nil || stage == StageSASL && cfg.SASL == nil:
			k.add(Skipped, stage.String(), address, "not configured")
		case stage == StageTLS && cfg.TLS.Verify == VerifyNone:
			k.add(Warned, stage.String(), address, "encrypted, but tls_verify is none: anyone on the way can pose as the broker")
		default:
			k.add(Passed, stage.String(), address, describeStage(stage, cfg, r.conn))
		}
	}
	return true
}

func describeStage(stage Stage, cfg *Config, c *conn) string {
	switch {
	case c == nil || stage == StageTCP:
		return [...]string{StageDNS: "resolved", StageTCP: "connected", StageTLS: "verified", StageProtocol: "answered"}[stage]
	case stage == StageDNS:
		return "resolved to " + c.tcp.RemoteAddr().String()
	case stage == StageProtocol:
		return fmt.Sprintf("answered; Produce version %d", c.versions[protocol.Produce])
	case stage == StageSASL:
		return "authenticated with " + string(cfg.SASL.Mechanism)
	}
	secured, _ := c.socket.(*tls.Conn)
	state := secured.ConnectionState()
	return fmt.Sprintf("%s; certificate good until %s", tls.VersionName(state.Version), state.PeerCertificates[0].NotAfter.UTC().Format(time.DateOnly))
}

func (k *checker) fetchMetadata(c *conn, topics []string) *metadata.Response {
	question := &metadata.Request{TopicNames: append([]string{}, topics...), IncludeTopicAuthorizedOperations: true}
	response, err := call[*metadata.Response](k.ctx, c, question)
	if err != nil {
		k.fail(StageMetadata.String(), c.address, k.dialer.explain(k.ctx, StageMetadata, c.address, err))
		return nil
	}
	k.conn = c
	k.add(Passed, StageMetadata.String(), c.address, fmt.Sprintf("cluster %.60q, brokers: %d", response.ClusterID, len(response.Brokers)))
	return response
}

func (k *checker) checkTopic(topic string, response *metadata.Response) {
	var info *metadata.ResponseTopic
	if at := slices.IndexFunc(response.Topics, func(t metadata.ResponseTopic) bool { return t.Name == topic }); at >= 0 {
		info = &response.Topics[at]
	}
	code := topicError(info)
	if code == kafkago.UnknownTopicOrPartition && k.dialer.cfg.AutoCreateTopics && len(response.Brokers) > 0 {
		self := slices.IndexFunc(response.Brokers, func(b metadata.ResponseBroker) bool { return nodeAddress(b) == k.conn.address })
		node := response.Brokers[max(self, 0)]
		k.reach([]string{nodeAddress(node)})
		if k.setting(k.reached[nodeAddress(node)].conn, brokerResource, strconv.Itoa(int(node.NodeID)), "auto.create.topics.enable") == "true" {
			k.add(Warned, "topic", topic, "the topic does not exist yet; the broker will create it with the first record.")
			return
		}
	}
	if code != 0 {
		k.fail("topic", topic, explainCode("", "", code, ""))
		return
	}
	k.add(Passed, "topic", topic, fmt.Sprintf("partitions: %d", len(info.Partitions)))
	k.checkLeaders(info, response.Brokers)
	switch operations := info.TopicAuthorizedOperations; {
	case k.conn.versions[protocol.Metadata] < firstAuthorizedOperations || operations <= 0:
		k.add(Skipped, "write", topic, "the broker does not tell what is permitted")
	case operations&writeOperation == 0:
		k.fail("write", topic, explainCode("", "", kafkago.TopicAuthorizationFailed, ""))
	default:
		k.add(Passed, "write", topic, "permitted")
	}
	k.checkSizeLimit(topic)
}

func (k *checker) checkLeaders(info *metadata.ResponseTopic, nodes []metadata.ResponseBroker) {
	led := map[string][]int32{}
	for _, p := range info.Partitions {
		address := ""
		if at := slices.IndexFunc(nodes, func(b metadata.ResponseBroker) bool { return b.NodeID == p.LeaderID }); at >= 0 {
			address = nodeAddress(nodes[at])
		}
		led[address] = append(led[address], p.PartitionIndex)
	}
	if leaderless := led[""]; leaderless != nil {
		problem := explainCode("", "", kafkago.LeaderNotAvailable, "")
		problem.What = fmt.Sprintf("partitions %v have no leader", slices.Sorted(slices.Values(leaderless)))
		k.fail("leader", info.Name, problem)
		delete(led, "")
	}
	addresses := slices.Sorted(maps.Keys(led))
	k.reach(addresses)
	for _, address := range addresses {
		subject := info.Name + " on " + address
		if problem := k.reached[address].problem; problem != nil {
			k.fail("leader", subject, problem.advertised(k.dialer.cfg.Brokers))
		} else {
			k.add(Passed, "leader", subject, fmt.Sprintf("reached; it leads %d of the partitions", len(led[address])))
		}
	}
}

func (k *checker) checkSizeLimit(topic string) {
	cfg := k.dialer.cfg
	limit, err := strconv.Atoi(k.setting(k.conn, topicResource, topic, "max.message.bytes"))
	switch {
	case err != nil:
		k.add(Skipped, "size", topic, "its limit cannot be read without DescribeConfigs; it will be learnt from refusals")
	case limit < max(cfg.MaxMessageBytes, cfg.BatchBytes):
		k.add(Warned, "size", topic, fmt.Sprintf("it takes at most %d bytes. That will be learnt from refusals; "+
			"to save them, set max_message_bytes and batch_bytes to it.", limit))
	default:
		k.add(Passed, "size", topic, fmt.Sprintf("it takes %d bytes", limit))
	}
}

// setting returns one configuration value of a topic or broker, or "" if it cannot be read.
func (k *checker) setting(c *conn, kind int8, resource, name string) string {
	if c == nil {
		return ""
	}
	response, err := call[*describeconfigs.Response](k.ctx, c, &describeconfigs.Request{
		Resources: []describeconfigs.RequestResource{{ResourceType: kind, ResourceName: resource, ConfigNames: []string{name}}},
	})
	if err != nil || len(response.Resources) == 0 {
		return ""
	}
	for _, entry := range response.Resources[0].ConfigEntries {
		if entry.ConfigName == name {
			return entry.ConfigValue
		}
	}
	return ""
}
