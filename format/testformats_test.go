package format

import (
	"errors"

	"kafka_go/format/chunk"
	"kafka_go/format/msgpack"
	"kafka_go/internal/message"
)

// These two formats exist only in tests. Both send the field `n` of each record.

// ErrNotYet is their answer to a record that has a field `wait`.
var ErrNotYet = errors.New("the schema is not known yet")

// WithTopic sends "<topic>:<n>" for each record.
var WithTopic = &Kind{
	Name:          "with_topic",
	variesByTopic: true,
	newEncoder:    func(w *worker) recordEncoder { return withTopicEncoder{&w.record} },
}

// Joined sends one message to each topic, with the n of all its records.
var Joined = &Kind{
	Name:            "joined",
	newChunkEncoder: func(w *worker) chunkEncoder { return joinedEncoder{w} },
}

func textOfN(r *record) ([]byte, error) {
	fields := r.fields()
	if chunk.Find(fields, "wait") >= 0 {
		return nil, ErrNotYet
	}
	if at := chunk.Find(fields, "n"); at >= 0 && msgpack.KindOf(fields[at].Value) == msgpack.String {
		return msgpack.Payload(fields[at].Value), nil
	}
	return nil, &badRecordError{"n is not a string"}
}

type withTopicEncoder struct{ record *record }

func (e withTopicEncoder) encode(dst []byte, topic string) ([]byte, message.Flags, error) {
	dst = append(dst, topic+":"...)
	text, err := textOfN(e.record)
	return append(dst, text...), 0, err
}

type joinedEncoder struct{ *worker }

func (e joinedEncoder) encodeChunk() error {
	values := map[int][]byte{}
	for e.record.next() {
		e.router.route()
		text, err := textOfN(&e.record)
		if bad, ok := errors.AsType[*badRecordError](err); ok {
			e.reject(bad.reason)
			continue
		}
		if err != nil {
			return err
		}
		for _, target := range e.router.topics.targets {
			values[target] = append(values[target], text...)
		}
	}
	for target, value := range values {
		e.output.sets[target].Add(&message.Message{Value: value, Partition: message.AnyPartition})
	}
	return nil
}
