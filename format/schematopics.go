package format

import (
	"cmp"
	"errors"

	"kafka_go/format/filter"
	"kafka_go/format/schema"
)

// errWaiting is an encoder's answer for a topic whose schema is not known yet. Only that topic goes without the record.
var errWaiting = errors.New("the topic's schema is not known yet")

// mostUnplacedNames bounds Unplaced.Names, since records may have any number of different keys.
const mostUnplacedNames = 100

// schemaTopics holds the schema of each of a chunk's topics, and what became of the topic's records.
type schemaTopics struct {
	config *Config
	byName map[string]*schemaTopic
	all    []*schemaTopic // Those past its length are kept for the next chunk.
	last   *schemaTopic
}

type schemaTopic struct {
	name string
	placement
	frame []byte

	waiting  int
	unplaced int
	names    []string
	named    map[string]bool
	noted    *schema.Prepared // The names of this one's unplaced fields are in names already.
}

// placement says where a schema puts the fields that the format treats specially.
type placement struct {
	schema *schema.Schema // It is nil if the schema is not known.
	extra  *schema.Field  // It is nil if no field takes those that the schema does not name.

	// added has those of the format's own fields that have a place. The others are left out, and are no loss.
	added      specialSet
	timeKey    string
	exactTime  bool // The time's field has a timestamp type, so timestamp_format does not apply.
	bare       bool
	renameLine bool // The line is written as message.
	readsGroup bool // event_group has a place.
}

func (t *schemaTopics) startChunk() {
	if t.byName == nil {
		t.byName = map[string]*schemaTopic{}
	}
	clear(t.byName)
	t.all, t.last = t.all[:0], nil
}

// find asks the source only the first time in a chunk.
func (t *schemaTopics) find(name string) *schemaTopic {
	if t.last == nil || t.last.name != name {
		if t.last = t.byName[name]; t.last == nil {
			t.last = t.add(name)
		}
	}
	return t.last
}

func (t *schemaTopics) add(name string) *schemaTopic {
	var topic *schemaTopic
	if len(t.all) < cap(t.all) {
		topic = t.all[:len(t.all)+1][len(t.all)]
	}
	if topic == nil {
		topic = &schemaTopic{named: map[string]bool{}}
	}
	clear(topic.named)
	*topic = schemaTopic{name: name, frame: topic.frame[:0], named: topic.named}
	t.all, t.byName[name] = append(t.all, topic), topic

	source := t.config.Schema.Source
	if source == nil {
		source = TopicSchema{Schema: t.config.Kind.Language.LogRecord()}
	}
	if found, known := source.SchemaFor(name); known {
		topic.placement = newPlacement(t.config, found.Schema)
		if found.Framed {
			topic.frame = found.Schema.AppendFrame(topic.frame, found.ID)
		}
	}
	return topic
}

func newPlacement(cfg *Config, s *schema.Schema) placement {
	p, extraName := placement{schema: s, bare: cfg.Schema.BareRecord}, cfg.Schema.ExtraField
	if !p.bare {
		p.timeKey, _ = cfg.Timestamp()
	}
	if s.IsLogRecord { // No setting may keep a record from fitting it.
		p.bare, p.timeKey, extraName = false, "timestamp", "extra"
	}
	if field := s.Root.Field(extraName); field != nil && field.TakesExtra {
		p.extra = field
	}
	if p.bare {
		return p
	}
	names := func(name string) bool { return s.Root.Field(name) != nil }
	for which := sourceField; which <= timestampField; which++ {
		// sourcetype is the same in every record, so it is not worth a place among the extra fields.
		hasPlace := names(p.nameOf(which)) || p.extra != nil && which != sourceTypeField
		if hasPlace && (which == timestampField && p.timeKey != "" || which != timestampField && cfg.IncludeMeta) {
			p.added = p.added.with(which)
		}
	}
	p.exactTime = names(p.timeKey) && s.Root.Field(p.timeKey).TakesTime
	p.readsGroup = p.extra != nil || names(addedNames[groupField])
	p.renameLine = names(filter.MessageKey) || !names(cfg.LineKey)
	return p
}

var addedNames = [...]string{
	sourceField: "source", sourceTypeField: "sourcetype", hostField: "host", severityStringField: "severityString",
	metadataField: "event_metadata", groupField: "event_group",
}

func (p *placement) nameOf(which special) string { return cmp.Or(addedNames[which], p.timeKey) }

// noteUnplaced keeps the name of a field that has no place, unless the topic has it or has enough.
func (t *schemaTopic) noteUnplaced(name []byte) {
	name = name[:min(len(name), schema.LongestShownPath)]
	if len(t.names) < mostUnplacedNames && !t.named[string(name)] {
		kept := string(name)
		t.names, t.named[kept] = append(t.names, kept), true
	}
}

// report adds what the chunk's topics have to tell.
func (t *schemaTopics) report(result *Result) {
	for _, topic := range t.all {
		if topic.waiting > 0 {
			result.Waiting = append(result.Waiting, Waiting{Topic: topic.name, Records: topic.waiting})
		}
		if topic.unplaced > 0 {
			result.Unplaced = append(result.Unplaced, Unplaced{topic.name, topic.unplaced, topic.names})
		}
	}
}
