// Package check walks the way from this host to the leaders of an output's topics, and reports each step.
package check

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

	"kafka_go/kafka"
	"kafka_go/kafka/auth"
	"kafka_go/kafka/diagnosis"
	"kafka_go/kafka/transport"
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
	Status  Status          `json:"status"`
	Name    string          `json:"step"`
	Subject string          `json:"subject"`
	Detail  string          `json:"detail"`
	Cause   diagnosis.Cause `json:"cause,omitempty"`
}

const (
	topicResource  = 2
	brokerResource = 4
)

// Run checks the brokers and then the topics. It writes nothing and creates no topic.
func Run(ctx context.Context, cfg kafka.Config, topics []string) []Step {
	k := &checker{ctx: ctx, cfg: &cfg, dialer: cfg.NewDialer(), reached: map[string]reached{}}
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
		if k.steps[i].Status == Failed { // One bootstrap broker is enough.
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
	cfg     *kafka.Config
	dialer  *transport.Dialer
	reached map[string]reached
	conn    *transport.Conn // It gave the metadata.
	steps   []Step
}

type reached struct {
	conn     *transport.Conn
	problem  *diagnosis.Problem
	panicked bool // The problem is our own, and its stage is unknown.
}

func (k *checker) close() {
	for _, r := range k.reached {
		if r.conn != nil {
			r.conn.Close()
		}
	}
}

func (k *checker) add(status Status, name, subject, detail string) {
	k.steps = append(k.steps, Step{Status: status, Name: name, Subject: subject, Detail: detail})
}

func (k *checker) fail(name, subject string, problem *diagnosis.Problem) {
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
		dials.Go(func() { results[i] = k.dial(address) })
	}
	dials.Wait()
	for i, address := range addresses {
		k.reached[address] = results[i]
	}
}

// dial turns a panic into a failed step. On a goroutine of its own, it would otherwise end Fluent Bit.
func (k *checker) dial(address string) (result reached) {
	defer func() {
		if cause := recover(); cause != nil {
			result.problem = &diagnosis.Problem{
				Cause: diagnosis.CauseOther, Broker: address,
				What: fmt.Sprintf("an internal error interrupted connecting: %v", cause), Fix: "Please report it.",
			}
			result.panicked = true
		}
	}()
	result.conn, result.problem = k.dialer.Dial(k.ctx, address)
	return result
}

// walk reports each stage of connecting to a bootstrap broker, and whether all went well.
func (k *checker) walk(address string) bool {
	cfg, r := k.cfg, k.reached[address]
	if r.panicked {
		k.fail("connect", address, r.problem)
		return false
	}
	for stage := diagnosis.StageDNS; stage < diagnosis.StageMetadata; stage++ {
		switch {
		case r.problem != nil && stage == r.problem.Stage:
			k.fail(stage.String(), address, r.problem)
			return false
		case stage == diagnosis.StageKerberos && (cfg.SASL == nil || cfg.SASL.Mechanism != auth.GSSAPI):
		case stage == diagnosis.StageTLS && cfg.TLS == nil || stage == diagnosis.StageSASL && cfg.SASL == nil:
			k.add(Skipped, stage.String(), address, "not configured")
		case stage == diagnosis.StageTLS && cfg.TLS.Verify == auth.VerifyNone:
			k.add(Warned, stage.String(), address,
				"encrypted, but tls_verify is none: anyone on the way can pose as the broker")
		default:
			k.add(Passed, stage.String(), address, describeStage(stage, cfg, r.conn))
		}
	}
	return true
}

func describeStage(stage diagnosis.Stage, cfg *kafka.Config, c *transport.Conn) string {
	switch {
	case c == nil || stage == diagnosis.StageTCP:
		return [...]string{
			diagnosis.StageDNS: "resolved", diagnosis.StageTCP: "connected",
			diagnosis.StageTLS: "verified", diagnosis.StageProtocol: "answered",
			diagnosis.StageKerberos: "got a ticket",
		}[stage]
	case stage == diagnosis.StageDNS:
		return "resolved to " + c.RemoteAddr().String()
	case stage == diagnosis.StageProtocol:
		return fmt.Sprintf("answered; Produce version %d", c.Version(protocol.Produce))
	case stage == diagnosis.StageKerberos:
		return "got " + c.Credential()
	case stage == diagnosis.StageSASL:
		return "authenticated with " + string(cfg.SASL.Mechanism)
	}
	state := c.TLSState()
	return fmt.Sprintf("%s; certificate good until %s",
		tls.VersionName(state.Version), state.PeerCertificates[0].NotAfter.UTC().Format(time.DateOnly))
}

func (k *checker) fetchMetadata(c *transport.Conn, topics []string) *metadata.Response {
	question := &metadata.Request{TopicNames: append([]string{}, topics...), IncludeTopicAuthorizedOperations: true}
	response, err := transport.Call[*metadata.Response](k.ctx, c, question)
	if err != nil {
		problem := k.dialer.Explain(k.ctx, diagnosis.StageMetadata, c.Address(), err)
		k.fail(diagnosis.StageMetadata.String(), c.Address(), problem)
		return nil
	}
	k.conn = c
	k.add(Passed, diagnosis.StageMetadata.String(), c.Address(),
		fmt.Sprintf("cluster %.60q, brokers: %d", response.ClusterID, len(response.Brokers)))
	return response
}

func (k *checker) checkTopic(topic string, response *metadata.Response) {
	var info *metadata.ResponseTopic
	at := slices.IndexFunc(response.Topics, func(t metadata.ResponseTopic) bool { return t.Name == topic })
	if at >= 0 {
		info = &response.Topics[at]
	}
	code := diagnosis.TopicError(info)
	if code == kafkago.UnknownTopicOrPartition && k.cfg.AutoCreateTopics && len(response.Brokers) > 0 {
		self := slices.IndexFunc(response.Brokers, func(b metadata.ResponseBroker) bool {
			return transport.AddressOf(b) == k.conn.Address()
		})
		node := response.Brokers[max(self, 0)]
		address, id := transport.AddressOf(node), strconv.Itoa(int(node.NodeID))
		k.reach([]string{address})
		if k.setting(k.reached[address].conn, brokerResource, id, "auto.create.topics.enable") == "true" {
			k.add(Warned, "topic", topic,
				"the topic does not exist yet; the broker will create it with the first record.")
			return
		}
	}
	if code != 0 {
		k.fail("topic", topic, diagnosis.ExplainCode("", "", code, ""))
		return
	}
	k.add(Passed, "topic", topic, fmt.Sprintf("partitions: %d", len(info.Partitions)))
	k.checkLeaders(info, response.Brokers)
	switch permitted, told := kafka.MayWrite(k.conn, info); {
	case !told:
		k.add(Skipped, "write", topic, "the broker does not tell what is permitted")
	case !permitted:
		k.fail("write", topic, diagnosis.ExplainCode("", "", kafkago.TopicAuthorizationFailed, ""))
	default:
		k.add(Passed, "write", topic, "permitted")
	}
	k.checkSizeLimit(topic)
}

func (k *checker) checkLeaders(info *metadata.ResponseTopic, nodes []metadata.ResponseBroker) {
	led := map[string][]int32{}
	for _, p := range info.Partitions {
		address := ""
		at := slices.IndexFunc(nodes, func(b metadata.ResponseBroker) bool { return b.NodeID == p.LeaderID })
		if at >= 0 {
			address = transport.AddressOf(nodes[at])
		}
		led[address] = append(led[address], p.PartitionIndex)
	}
	if leaderless := led[""]; leaderless != nil {
		problem := diagnosis.ExplainCode("", "", kafkago.LeaderNotAvailable, "")
		problem.What = fmt.Sprintf("partitions %v have no leader", slices.Sorted(slices.Values(leaderless)))
		k.fail("leader", info.Name, problem)
		delete(led, "")
	}
	addresses := slices.Sorted(maps.Keys(led))
	k.reach(addresses)
	for _, address := range addresses {
		subject := info.Name + " on " + address
		switch r := k.reached[address]; {
		case r.panicked:
			k.fail("leader", subject, r.problem)
		case r.problem != nil:
			k.fail("leader", subject, r.problem.Advertised(k.cfg.Brokers))
		default:
			k.add(Passed, "leader", subject, fmt.Sprintf("reached; it leads %d of the partitions", len(led[address])))
		}
	}
}

func (k *checker) checkSizeLimit(topic string) {
	cfg := k.cfg
	limit, err := strconv.Atoi(k.setting(k.conn, topicResource, topic, "max.message.bytes"))
	switch {
	case err != nil:
		k.add(Skipped, "size", topic,
			"its limit cannot be read without DescribeConfigs; it will be learnt from refusals")
	case limit < max(cfg.MaxMessageBytes, cfg.BatchBytes):
		k.add(Warned, "size", topic, fmt.Sprintf("it takes at most %d bytes. That will be learnt from refusals; "+
			"to save them, set max_message_bytes and batch_bytes to it.", limit))
	default:
		k.add(Passed, "size", topic, fmt.Sprintf("it takes %d bytes", limit))
	}
}

// setting returns one configuration value of a topic or broker, or "" if it cannot be read.
func (k *checker) setting(c *transport.Conn, kind int8, resource, name string) string {
	if c == nil {
		return ""
	}
	response, err := transport.Call[*describeconfigs.Response](k.ctx, c, &describeconfigs.Request{
		Resources: []describeconfigs.RequestResource{
			{ResourceType: kind, ResourceName: resource, ConfigNames: []string{name}},
		},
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
