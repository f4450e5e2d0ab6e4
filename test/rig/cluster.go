package rig

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Cluster is Kafka, real or embedded, with a proxy in front of each broker. franz-go is
// the independent client on the other side.
type Cluster struct {
	Proxies []*Proxy
	Fake    *kfake.Cluster // It is nil for Apache Kafka.
	Nodes   []*Node        // It is nil for the embedded cluster.

	options  []kgo.Opt
	replicas int16
}

// advertised is a listener that gives its proxy's address as its own.
type advertised struct {
	net.Listener
	address net.Addr
}

func (a advertised) Addr() net.Addr { return a.address }

// StartFake runs an embedded cluster.
func StartFake(t T, brokers int, options ...kfake.Opt) *Cluster {
	t.Helper()
	c := &Cluster{replicas: 1}
	listen := func(network, _ string) (net.Listener, error) {
		listener, err := net.Listen(network, "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		proxy := StartProxy(t, listener.Addr().String())
		c.Proxies = append(c.Proxies, proxy)
		address, err := net.ResolveTCPAddr(network, proxy.Address)
		return advertised{listener, address}, err
	}
	var err error
	options = append([]kfake.Opt{kfake.NumBrokers(brokers), kfake.ListenFn(listen)}, options...)
	c.Fake, err = kfake.NewCluster(options...)
	Check(t, err)
	t.Cleanup(c.Fake.Close)
	c.options = []kgo.Opt{kgo.SeedBrokers(c.Fake.ListenAddrs()...)}
	return c
}

// Brokers is the value for the plugin's brokers setting.
func (c *Cluster) Brokers() string {
	var addresses []string
	for _, proxy := range c.Proxies {
		addresses = append(addresses, proxy.Address)
	}
	return strings.Join(addresses, ",")
}

// Each applies a fault, such as (*Proxy).Down, to every broker.
func (c *Cluster) Each(fault func(*Proxy)) {
	for _, proxy := range c.Proxies {
		fault(proxy)
	}
}

// LogInWith sets how the rig's own clients connect to a secured cluster.
func (c *Cluster) LogInWith(options ...kgo.Opt) { c.options = append(c.options, options...) }

func (c *Cluster) client(t T, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(append(options, kgo.MetadataMinAge(50*time.Millisecond)), c.options...)...)
	Check(t, err)
	return client
}

// Admin repeats an administrative action until it succeeds.
func (c *Cluster) Admin(t T, action func(context.Context, *kadm.Client) error) {
	t.Helper()
	c.adminWithin(t, Patience, action)
}

func (c *Cluster) adminWithin(t T, limit time.Duration, action func(context.Context, *kadm.Client) error) {
	t.Helper()
	WaitWithin(t, limit, "an administrative action to succeed", func() (string, bool) {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		defer cancel()
		client := c.client(t)
		defer client.Close()
		err := action(ctx, kadm.NewClient(client))
		return fmt.Sprint(err), err == nil
	})
}

// CreateTopic makes a topic.
func (c *Cluster) CreateTopic(t T, name string, partitions int32, settings Keys) {
	t.Helper()
	if c.Fake != nil {
		Check(t, c.Fake.CreateTopic(name, partitions, settings))
		return
	}
	configs := map[string]*string{}
	for key, value := range settings {
		configs[key] = &value
	}
	c.Admin(t, func(ctx context.Context, admin *kadm.Client) error {
		_, _ = admin.CreateTopic(ctx, partitions, c.replicas, configs, name) // It may exist from the last try.
		_, err := ends(ctx, admin, name)
		return err
	})
}

// GrowTopic raises a topic's partition count.
func (c *Cluster) GrowTopic(t T, name string, partitions int) {
	t.Helper()
	c.Admin(t, func(ctx context.Context, admin *kadm.Client) error {
		responses, err := admin.UpdatePartitions(ctx, partitions, name)
		if err != nil || responses[name].Err == kerr.InvalidPartitions { //nolint:errorlint // It is never wrapped.
			return err
		}
		return responses.Error()
	})
}

// Deny refuses everyone's writes to a topic until allow is called.
func (c *Cluster) Deny(t T, topic string) (allow func()) {
	t.Helper()
	if c.Fake != nil {
		denial := kfake.Fault{
			Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: kerr.TopicAuthorizationFailed, Count: -1,
		}
		return c.Fake.Fault(denial).Remove
	}
	rule := func() *kadm.ACLBuilder {
		return kadm.NewACLs().Topics(topic).ResourcePatternType(kadm.ACLPatternLiteral)
	}
	denial := rule().Deny("User:*").DenyHosts("*").Operations(kadm.OpWrite)
	c.Admin(t, func(ctx context.Context, admin *kadm.Client) error {
		if _, err := admin.CreateACLs(ctx, rule().Allow("User:*").AllowHosts("*").Operations(kadm.OpAll)); err != nil {
			return err
		}
		_, err := admin.CreateACLs(ctx, denial)
		return err
	})
	c.Admin(t, func(ctx context.Context, admin *kadm.Client) error {
		found, err := admin.DescribeACLs(ctx, denial)
		if err == nil && (len(found) == 0 || len(found[0].Described) == 0) {
			return fmt.Errorf("the broker does not deny writes to %s yet", topic)
		}
		return err
	})
	return func() {
		c.Admin(t, func(ctx context.Context, admin *kadm.Client) error {
			_, err := admin.DeleteACLs(ctx, denial)
			return err
		})
	}
}

func ends(ctx context.Context, admin *kadm.Client, topic string) (total int64, err error) {
	offsets, err := admin.ListEndOffsets(ctx, topic)
	if err != nil {
		return 0, err
	}
	if len(offsets[topic]) == 0 {
		return 0, kerr.UnknownTopicOrPartition
	}
	offsets.Each(func(end kadm.ListedOffset) { total += end.Offset })
	return total, offsets.Error()
}

// Count is how many records a topic holds.
func (c *Cluster) Count(t T, topic string) int {
	t.Helper()
	var total int64
	if c.Fake != nil {
		for _, partition := range c.Fake.PartitionInfos(topic) {
			total += partition.HighWatermark
		}
		return int(total)
	}
	c.Admin(t, func(ctx context.Context, admin *kadm.Client) (err error) {
		total, err = ends(ctx, admin, topic)
		return err
	})
	return int(total) - c.deleted(t, topic)
}

// deleted is how many records have gone from the front of a topic's partitions.
func (c *Cluster) deleted(t T, topic string) (total int) {
	t.Helper()
	c.Admin(t, func(ctx context.Context, admin *kadm.Client) error {
		starts, err := admin.ListStartOffsets(ctx, topic)
		total = 0
		starts.Each(func(start kadm.ListedOffset) { total += int(start.Offset) })
		return cmp.Or(err, starts.Error())
	})
	return total
}

// DeleteRecords empties a topic of Apache Kafka, as retention would.
func (c *Cluster) DeleteRecords(t T, topic string) {
	t.Helper()
	c.Admin(t, func(ctx context.Context, admin *kadm.Client) error {
		ends, err := admin.ListEndOffsets(ctx, topic)
		if err != nil {
			return err
		}
		responses, err := admin.DeleteRecords(ctx, ends.Offsets())
		return cmp.Or(err, responses.Error())
	})
}

// AwaitCount waits until a topic holds at least this many records. It gives up when none has come for Patience.
func (c *Cluster) AwaitCount(t T, topic string, least int) {
	t.Helper()
	c.AwaitCountWithin(t, Patience, topic, least)
}

// AwaitCountWithin is AwaitCount for records that may pause for as long as limit.
func (c *Cluster) AwaitCountWithin(t T, limit time.Duration, topic string, least int) {
	t.Helper()
	for reached := 0; reached < least; {
		reached = WaitWithin(t, limit, fmt.Sprint(least, " records in ", topic), func() (int, bool) {
			count := c.Count(t, topic)
			return count, count > reached
		})
	}
}

// Scan calls visit with every record that a topic holds, each partition's in order.
func (c *Cluster) Scan(t T, topic string, visit func(*kgo.Record)) {
	t.Helper()
	left := c.Count(t, topic)
	client := c.client(t, kgo.ConsumeTopics(topic), kgo.FetchMaxWait(200*time.Millisecond),
		kgo.FetchMaxPartitionBytes(8<<20))
	defer client.Close()
	for left > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), Patience)
		fetches := client.PollFetches(ctx)
		cancel()
		Check(t, fetches.Err())
		fetches.EachRecord(visit)
		left -= fetches.NumRecords()
	}
}

// Read waits for at least this many records, and returns all that the topic then holds.
func (c *Cluster) Read(t T, topic string, least int) (records []*kgo.Record) {
	t.Helper()
	c.AwaitCount(t, topic, least)
	c.Scan(t, topic, func(record *kgo.Record) { records = append(records, record) })
	return records
}
