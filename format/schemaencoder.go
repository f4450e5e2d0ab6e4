package format

import (
	"slices"
	"strconv"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/byteview"
	"kafka_go/format/chunk"
	"kafka_go/format/schema"
	"kafka_go/format/shape"
	"kafka_go/internal/message"
)

// schemaEncoder writes Avro and Protobuf.
type schemaEncoder struct {
	record    *record
	allowance *allowance
	topics    schemaTopics
	members   schemaMembers
	writer    schema.Writer
}

// preparedValue is what a shape has for one schema and one naming.
type preparedValue struct {
	schema   *schema.Schema
	naming   naming
	prepared *schema.Prepared // It is nil if such records have to be written field by field.
	size     int
}

const (
	// mostPreparedValues bounds those of one shape, so that a schema which has been replaced is let go in the end.
	mostPreparedValues = 16
	// retriesFactor times a record's own allowance may be read or written in vain, to choose among unions' branches.
	retriesFactor = 16
)

func newSchemaEncoder(w *worker) recordEncoder {
	return &schemaEncoder{
		record: &w.record, allowance: &w.allowance, topics: schemaTopics{config: w.config},
		members: newSchemaMembers(w), writer: schema.Writer{JSON: &w.record.json},
	}
}

func (e *schemaEncoder) startChunk() {
	e.topics.startChunk()
	e.members.startChunk()
}

func (e *schemaEncoder) report(result *Result) { e.topics.report(result) }

func (e *schemaEncoder) encode(dst []byte, topicName string) ([]byte, message.Flags, error) {
	topic := e.topics.find(topicName)
	if topic.schema == nil {
		topic.waiting++
		return dst, 0, errWaiting
	}
	flags := message.Schema
	if topic.schema.IsLogRecord {
		flags |= message.LogRecord
	}
	dst = append(dst, topic.frame...)
	n := e.members.choose(&topic.placement)
	// All the records of a group may read all of it, so it is charged in full however little of it is written.
	groupSize := 0
	if n.owned.has(groupField) && topic.readsGroup {
		if groupSize = len(e.members.added[groupField]); !e.allowance.check(groupSize) {
			return dst, flags, nil
		}
	}
	limits := schema.Limits{Size: e.allowance.most(), Retries: retriesFactor * e.allowance.own}
	out, done := e.appendPrepared(dst, topic, n, limits)
	var err error
	if !done {
		out, err = e.appendFieldByField(dst, topic, n, limits)
	}
	// The worker charges what is sent. What was read or written in vain is charged here, or records that fail late
	// could each take the time of a whole reserve.
	inVain := groupSize - (len(out) - len(dst))
	if err != nil {
		inVain = max(groupSize, len(out)-len(dst))
	}
	if inVain > e.allowance.own && !e.allowance.exceeded {
		e.allowance.useReserves(inVain)
	}
	return out, flags, err
}

// appendPrepared reports false if the record has to be written field by field.
func (e *schemaEncoder) appendPrepared(dst []byte, topic *schemaTopic, n naming, limits schema.Limits) ([]byte, bool) {
	p := e.preparedFor(&topic.placement, n)
	if p == nil {
		return dst, false
	}
	e.writer.Start(dst, topic.schema, limits)
	out, ok := p.Append(&e.writer, dst, &e.record.shapes.Current, e.members.added[:])
	if !ok || e.record.json.TooDeep {
		return dst, false
	}
	topic.unplaced += len(p.Unplaced)
	for i := 0; i < len(p.Unplaced) && topic.noted != p; i++ {
		topic.noteUnplaced(byteview.Bytes(p.Unplaced[i]))
	}
	topic.noted = p
	return out, true
}

func (e *schemaEncoder) appendFieldByField(dst []byte, topic *schemaTopic, n naming, limits schema.Limits) (
	[]byte, error,
) {
	w := &e.writer
	members := e.members.list(&topic.placement, n, e.record.fields(), &e.members.added)
	w.Start(dst, topic.schema, limits)
	out := topic.schema.Root.AppendRoot(w, dst, members, topic.extra)
	if !w.Failed() && !e.record.json.TooDeep {
		topic.unplaced += len(w.Unplaced())
		for _, m := range w.Unplaced() {
			topic.noteUnplaced(m.Name)
		}
		return out, nil
	}
	if w.TooLarge() {
		e.allowance.exceeded = true
		return out, nil
	}
	if !w.Failed() {
		return out, &badRecordError{"it nests too deep"}
	}
	return out, &badRecordError{w.Misfit()}
}

// preparedFor returns the current shape's value for a schema and a naming, or nil.
func (e *schemaEncoder) preparedFor(p *placement, n naming) *schema.Prepared {
	notes, shapes := e.record.shape, &e.record.shapes
	if notes == nil || n.message == recordAsMessage {
		return nil
	}
	for i := range notes.values {
		if known := &notes.values[i]; known.schema == p.schema && known.naming == n {
			return known.prepared
		}
	}
	if len(notes.values) > 0 && !shapes.MayWork() {
		return nil
	}
	// A full cache must not keep a schema that has been replaced in favour of the one in use.
	if len(notes.values) == mostPreparedValues || len(notes.values) > 0 && !shapes.MayGrow() {
		shapes.Release(notes.values[0].size)
		notes.values = slices.Delete(notes.values, 0, 1)
	}
	value := e.prepare(p, n)
	shapes.Charge(value.size)
	notes.values = append(notes.values, value)
	return value.prepared
}

func (e *schemaEncoder) prepare(p *placement, n naming) preparedValue {
	r := e.record
	var marked chunk.Index
	tooDeep := r.json.TooDeep
	marked.Read(markedRecord(&r.shapes.Current), &r.json)
	added := markedAdded
	added[sourceTypeField] = e.members.added[sourceTypeField]
	if e.members.originHolds.varies == byChunk { // They then depend on nothing but the tag, and a shape has one tag.
		added[sourceField], added[hostField] = e.members.added[sourceField], e.members.added[hostField]
	}
	members := e.members.list(p, n, r.forValue(marked.Fields), &added)

	e.writer.Start(nil, p.schema, schema.Limits{Size: shape.MaxTreeSize})
	prepared, written := p.schema.Root.Prepare(&e.writer, members, p.extra, marker)
	value := preparedValue{schema: p.schema, naming: n, size: gapCost}
	if prepared != nil && !r.json.TooDeep && prepared.Size <= shape.MaxTreeSize {
		value.prepared, value.size = prepared, prepared.Size
	} else {
		r.shapes.ChargeWork(written)
	}
	r.json.TooDeep, r.filtered = tooDeep, nil
	return value
}

// markedAdded has a marker for each added field, with the source that schema.Prepared reads it from.
var markedAdded = func() (marked addedValues) {
	for which := range marked {
		marked[which] = msgp.AppendString(nil, marker+strconv.Itoa(^which))
	}
	return marked
}()
