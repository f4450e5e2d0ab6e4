package format

import (
	"regexp"
	"slices"
	"strings"

	"kafka_go/format/expr"
	"kafka_go/format/otlp"
	"kafka_go/internal/message"
)

// TopicNames tells the topics that an output may send to, on this host or another, from all the others.
type TopicNames struct {
	listed []string
	policy *topicPolicy
	// own matches the names that the templates give from the configuration alone.
	own []*regexp.Regexp
	// open matches those that they may give from a record, a tag, or another host's name.
	open []*regexp.Regexp
}

// NewTopicNames follows the rules by which records are routed, but for max_topics.
func NewTopicNames(cfg *Config) *TopicNames {
	names := &TopicNames{listed: append([]string{cfg.FallbackTopic}, cfg.ListedTopics...), policy: newTopicPolicy(cfg)}
	for _, template := range cfg.Topics {
		own, open := "^", "^"
		readsInput, hasText := false, false
		for _, alternatives := range template.Parts {
			texts := "(?:" + strings.Join(ownTexts(alternatives, cfg.Identity), "|") + ")"
			own += texts
			fromInput := slices.ContainsFunc(alternatives, isFromInput)
			if kind := alternatives[0].Kind; fromInput || kind == expr.FromHostname || kind == expr.FromForwarderID {
				texts = ".+"
			} else {
				hasText = true
			}
			open, readsInput = open+texts, readsInput || fromInput
		}
		names.own = append(names.own, regexp.MustCompile(own+"$"))
		if readsInput || hasText { // A host's name alone would match every topic.
			names.open = append(names.open, regexp.MustCompile(open+"$"))
		}
	}
	return names
}

func isFromInput(source expr.Source) bool { return source.Kind >= expr.FromTimestamp }

// ownTexts returns an expression for each text that a placeholder may take from the configuration.
func ownTexts(alternatives expr.Part, id expr.Identity) []string {
	const matchesNothing = `[^\s\S]`
	texts := []string{matchesNothing}
	for _, source := range alternatives {
		for _, signal := range otlp.Signals {
			if id.Signal = signal.String(); !isFromInput(source) {
				texts = append(texts, regexp.QuoteMeta(strings.ToValidUTF8(id.Text(&source), "?")))
			}
		}
	}
	return slices.Compact(texts)
}

// Has reports whether the output may send records to a topic. Its dead_letter_topic does not count.
func (n *TopicNames) Has(topic string) bool {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(topic) }
	if topic != "" && slices.Contains(n.listed, topic) || slices.ContainsFunc(n.own, matches) {
		return true
	}
	return message.CheckTopic(topic) == nil && !strings.HasPrefix(topic, "__") && n.policy.allows([]byte(topic)) &&
		slices.ContainsFunc(n.open, matches)
}
