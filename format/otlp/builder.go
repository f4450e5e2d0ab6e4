package otlp

import (
	"slices"

	"kafka_go/internal/bytepool"
)

// Source is where records come from. Each part is encoded: ResourceField or ScopeField, and any SchemaURL.
type Source struct{ Resource, Scope string }

// Size returns the most bytes that the source adds to a request.
func (s *Source) Size() int { return len(s.Resource) + len(s.Scope) + 2*MostFraming }

// Builder gathers items into a request: log items, metrics or spans. Those of one resource or scope share it.
// The items of each source keep their order. The zero value is empty.
type Builder struct {
	sections []section
	last     int             // The last item went to this section.
	indexes  map[*Source]int // This finds the sections, once there are several.

	sourcesSize, itemsSize, items int
}

// section is the items of one source, each with its tag and length.
type section struct {
	source *Source
	items  []byte
}

// Items returns how many items the request has.
func (b *Builder) Items() int { return b.items }

// ItemsSize returns the bytes that they take, without their sources.
func (b *Builder) ItemsSize() int { return b.itemsSize }

// Size returns the most bytes that the request is expected to have in an encoding, after one more item of a
// source that it has.
func (b *Builder) Size(e Encoding, item []byte) int {
	return b.sourcesSize + e.growth()*(b.itemsSize+len(item)+MostFraming)
}

// Has reports whether the request has an item of this source.
func (b *Builder) Has(source *Source) bool {
	return len(b.sections) > 0 && b.sections[b.last].source == source || b.find(source)
}

func (b *Builder) find(source *Source) bool {
	index, found := b.indexes[source]
	if found {
		b.last = index
	}
	return found
}

// Add adds the content of a LogRecord, a Metric or a Span.
func (b *Builder) Add(source *Source, item []byte) {
	if !b.Has(source) {
		b.addSection(source)
	}
	s := &b.sections[b.last]
	items := bytepool.Grow(s.items, len(item)+MostFraming)
	s.items = append(AppendHeader(items, ScopeItems, len(item)), item...)
	b.itemsSize += EmbeddedSize(len(item))
	b.items++
}

// Reserve makes room for so many more bytes of the last item's source, to save copying them as they grow.
func (b *Builder) Reserve(size int) {
	s := &b.sections[b.last]
	s.items = bytepool.Grow(s.items, size)
}

func (b *Builder) addSection(source *Source) {
	b.last, b.sections = len(b.sections), append(b.sections, section{source: source})
	b.sourcesSize += source.Size()
	if b.last == 1 {
		b.indexes = map[*Source]int{b.sections[0].source: 0}
	}
	if b.last >= 1 {
		b.indexes[source] = b.last
	}
}

// Take is MoveTo a slice from bytepool.
func (b *Builder) Take() []byte { return b.MoveTo(bytepool.Get(b.sourcesSize + b.itemsSize)) }

// MoveTo appends the request as protobuf, and leaves the builder empty.
func (b *Builder) MoveTo(request []byte) []byte {
	b.sortByResource()
	for rest := b.sections; len(rest) > 0; {
		resource, scopes := rest[0].source.Resource, 0
		size := len(resource)
		for ; scopes < len(rest) && rest[scopes].source.Resource == resource; scopes++ {
			size += EmbeddedSize(rest[scopes].size())
		}
		request = append(AppendHeader(request, RequestResources, size), resource...)
		for _, s := range rest[:scopes] {
			request = append(AppendHeader(request, ResourceScopes, s.size()), s.source.Scope...)
			request = append(request, s.items...)
			bytepool.Put(s.items)
		}
		rest = rest[scopes:]
	}
	clear(b.sections)
	*b = Builder{sections: b.sections[:0]}
	return request
}

func (s *section) size() int { return len(s.source.Scope) + len(s.items) }

// sortByResource brings the scopes of each resource together. The resources stay in the order that they came in.
func (b *Builder) sortByResource() {
	if len(b.sections) <= 2 {
		return
	}
	firstOf, ranks := map[string]int{}, b.indexes
	for i, s := range b.sections {
		if first, seen := firstOf[s.source.Resource]; seen {
			ranks[s.source] = first
		} else {
			firstOf[s.source.Resource] = i
		}
	}
	slices.SortStableFunc(b.sections, func(x, y section) int { return ranks[x.source] - ranks[y.source] })
}
