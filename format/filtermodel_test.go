package format_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format"
	"kafka_go/internal/message"
	"kafka_go/test/rig"
)

// The model filters a tree by matching each node's whole path, such as /a/#0/b, against regular expressions.
// Formatting its result with no filter has to give what the filter gives.

// node is a JSON value, with the key that it has in its parent.
type node struct {
	key      string
	escaped  bool   // The key is written with a \u escape.
	brackets string // "{}", "[]", or empty for a scalar
	scalar   string
	children []node
	padding  string // If it is not empty, this object is a line: a string with this space around its JSON.
}

func (n node) isText() bool { return n.padding != "" || strings.HasPrefix(n.scalar, `"`) }

func (n node) json() string {
	if n.brackets == "" {
		return n.scalar
	}
	var entries []string
	for _, child := range n.children {
		key := ""
		if child.escaped {
			key = fmt.Sprintf(`"\u%04x%s": `, child.key[0], child.key[1:])
		} else if n.brackets == "{}" {
			key = `"` + child.key + `":`
		}
		entries = append(entries, key+child.json())
	}
	text := n.brackets[:1] + strings.Join(entries, ", ") + n.brackets[1:]
	if n.padding != "" {
		return marshal(n.padding + text + n.padding)
	}
	return text
}

type filterModel struct{ include, exclude []*regexp.Regexp }

func patternRegexp(pattern string) *regexp.Regexp {
	expression := ""
	for step := range strings.SplitSeq(strings.ReplaceAll(pattern, "[", ".["), ".") {
		switch step {
		case "**":
			expression += `([./][^/]*)*`
		case "[*]":
			expression += `/#\d+`
		case "[0]":
			expression += `/#0`
		default:
			expression += `[./]` + strings.ReplaceAll(step, "*", `[^/]*`)
		}
	}
	return regexp.MustCompile("^" + expression + "$")
}

func anyMatch(patterns []*regexp.Regexp, paths []string) bool {
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool {
		return slices.ContainsFunc(paths, p.MatchString)
	})
}

// names are the paths by which include_fields and exclude_fields know one node.
type names struct{ include, exclude []string }

func (ns names) child(key string) (longer names) {
	for _, path := range ns.include {
		longer.include = append(longer.include, path+"/"+key)
	}
	for _, path := range ns.exclude {
		longer.exclude = append(longer.exclude, path+"/"+key)
	}
	return longer
}

var metadataRoot = regexp.MustCompile(`^/(event_metadata(/otlp)?|event_group|event_(metadata|group)/[^/]*/attributes)$`)

// prune returns what the filter leaves of n, and whether it leaves anything.
func (m filterModel) prune(n node, ns names, included bool) (node, bool) {
	if anyMatch(m.exclude, ns.exclude) {
		return n, false
	}
	included = included || anyMatch(m.include, ns.include)
	if n.padding != "" {
		ns.exclude = append(ns.exclude, "")
	}
	if metadataRoot.MatchString(ns.include[0]) && n.brackets == "{}" {
		ns = names{append(ns.include, ""), append(ns.exclude, "")}
	}
	children := n.children
	n.children = nil
	for i, child := range children {
		key := child.key
		if n.brackets == "[]" {
			key = fmt.Sprint("#", i)
		}
		if child, kept := m.prune(child, ns.child(key), included); kept {
			n.children = append(n.children, child)
		}
	}
	return n, included || len(n.children) > 0
}

func (m filterModel) pruneRecord(record node) node {
	hasMessage := slices.ContainsFunc(record.children, func(n node) bool { return n.key == "message" })
	pruned := node{brackets: "{}"}
	for _, field := range record.children {
		ns := names{[]string{"/" + field.key}, []string{"/" + field.key}}
		if field.key == "log" && field.isText() {
			ns.exclude = append(ns.exclude, "/message")
			if !hasMessage {
				ns.include = append(ns.include, "/message")
			}
		}
		if field, kept := m.prune(field, ns, len(m.include) == 0); kept {
			pruned.children = append(pruned.children, field)
		}
	}
	return pruned
}

func (m filterModel) pruneMetadata(name string, metadata node) node {
	pruned, kept := m.prune(metadata, names{[]string{"/" + name}, []string{"/" + name}}, len(m.include) == 0)
	if !kept {
		return node{brackets: "{}"}
	}
	return pruned
}

type treeMaker struct{ *rand.Rand }

func (g treeMaker) pick(from string) string {
	words := strings.Fields(from)
	return words[g.IntN(len(words))]
}

func (g treeMaker) patterns() (texts []string, expressions []*regexp.Regexp) {
	for range g.IntN(3) {
		pattern := g.pick("a b pw level log log message message event_metadata event_group otlp ** ** * p*")
		for range g.IntN(3) {
			pattern += g.pick(".a .b .pw .pw .level .attributes .** .* .*w [*] [0]")
		}
		texts, expressions = append(texts, pattern), append(expressions, patternRegexp(pattern))
	}
	return texts, expressions
}

func (g treeMaker) container(brackets, keys string, depth int) node {
	n := node{brackets: brackets}
	for range g.IntN(5) {
		child := node{scalar: g.pick(`1 null "pw" "}\""`)}
		if depth < 3 && g.IntN(2) == 0 {
			child = g.container(g.pick("{} {} []"), "a b pw level a.pw attributes", depth+1)
		}
		if brackets == "{}" {
			child.key, child.escaped = g.pick(keys), g.IntN(12) == 0
		}
		n.children = append(n.children, child)
	}
	return n
}

// withLines gives a record's scalar lines new values, which leaves its shape as it was.
func (g treeMaker) withLines(record node) node {
	record.children = slices.Clone(record.children)
	for i, field := range record.children {
		if field.brackets != "" || field.key != "log" && field.key != "message" {
			continue
		}
		line := node{scalar: g.pick(`"pw" "text" 7`)}
		if g.IntN(2) == 0 {
			line = g.container("{}", "a b pw level log a.pw", 1)
			line.padding = []string{" ", "\n"}[g.IntN(2)]
		}
		line.key = field.key
		record.children[i] = line
	}
	return record
}

// chunks returns a run of records of one shape, and what the model leaves of them.
func (g treeMaker) chunks(model filterModel) (whole, pruned []byte) {
	family := g.container("{}", "a b pw level log log message a.pw", 0)
	family.children = append(family.children, node{key: g.pick("log log log message"), scalar: "1"})
	for range 12 {
		record, metadata, group := g.withLines(family), node{brackets: "{}"}, node{brackets: "{}"}
		if g.IntN(4) == 0 {
			metadata, group = g.container("{}", "otlp otlp pw a", 0), g.container("{}", "resource scope pw", 0)
		}
		whole = append(whole, inGroup(group.json(), eventWithMetadata(metadata.json(), record.json()))...)
		metadata, group = model.pruneMetadata("event_metadata", metadata), model.pruneMetadata("event_group", group)
		record = model.pruneRecord(record)
		pruned = append(pruned, inGroup(group.json(), eventWithMetadata(metadata.json(), record.json()))...)
	}
	return whole, pruned
}

// valueTexts lists the values, with msgpack as JSON since the filter writes wider headers.
func valueTexts(t *testing.T, result format.Result) (texts []string) {
	for _, m := range messages(result) {
		var text strings.Builder
		if m.Flags == message.Msgpack {
			_, err := msgp.UnmarshalAsJSON(&text, m.Value)
			rig.Check(t, err)
		} else {
			text.Write(m.Value)
		}
		texts = append(texts, text.String())
	}
	return texts
}

func TestFiltersAgreeWithAModel(t *testing.T) {
	for seed := range uint64(700) {
		g, given := treeMaker{rand.New(rand.NewPCG(seed, 13))}, filteredFormats[int(seed)%len(filteredFormats)]
		includes, include := g.patterns()
		excludes, exclude := g.patterns()
		whole, pruned := g.chunks(filterModel{include, exclude})
		filters := keys{"include_fields": strings.Join(includes, ","), "exclude_fields": strings.Join(excludes, ",")}
		f := formatter(t, given.With(filters))
		want := valueTexts(t, formatter(t, given).Format("tag", pruned))
		for _, e := range []format.Worker{f.Worker(), f.WorkerWithoutShapes()} {
			got := valueTexts(t, e.Format("tag", whole))
			equal(t, len(got), len(want))
			for i := range got {
				if got[i] != want[i] {
					t.Fatalf("seed %d, %v, %v, record %d:\n got %s\nwant %s", seed, given, filters, i, got[i], want[i])
				}
			}
		}
	}
}
