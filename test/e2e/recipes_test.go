package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafka_go/internal/flbconf"
	"kafka_go/test/rig"
	"kafka_go/test/shipped"
)

// recipeTests has a test for each heading of docs/recipes.md.
var recipeTests = map[string]func(t *testing.T, e *example){
	"Errors copied to a second topic":            testErrorsAreCopied,
	"A topic for each severity":                  testTopicForEachSeverity,
	"Audit logs apart":                           testAuditLogsAreApart,
	"Capping a noisy pod":                        testNoisyPodIsCapped,
	"Java stack traces as one record":            testStackTraceIsOneRecord,
	"A message field for loggers that write msg": testMsgBecomesMessage,
	"Elasticsearch":                              testMessageForElasticsearch,
	"Splunk":                                     testMessageForSplunk,
	"ClickHouse":                                 testMessageForClickHouse,
}

type recipe struct {
	config string
	// goesFirst is set if the page puts its filter before the kubernetes filter.
	goesFirst bool
}

// readRecipes returns the page's recipes by their headings.
func readRecipes(t *testing.T) map[string]recipe {
	recipes := map[string]recipe{}
	for _, section := range strings.Split(projectFile(t, "docs/recipes.md"), "\n## ")[1:] {
		heading, body, _ := strings.Cut(section, "\n")
		parts := strings.Split(body, "```\n")
		if len(parts) != 3 {
			t.Fatalf("%s: got %d code fences, want 2", heading, len(parts)-1)
		}
		recipes[heading] = recipe{config: parts[1], goesFirst: strings.Contains(parts[0], "**before**")}
	}
	headings := func(all []string) string { return strings.Join(all, "; ") }
	equal(t, headings(slices.Sorted(maps.Keys(recipes))), headings(slices.Sorted(maps.Keys(recipeTests))))
	return recipes
}

// This needs no Fluent Bit.
func TestRecipesHaveValidOutputs(t *testing.T) {
	t.Setenv("NODE_NAME", "node1")
	t.Setenv("KAFKA_BROKERS", rig.FreeAddress(t))
	for heading, r := range readRecipes(t) {
		t.Run(heading, func(t *testing.T) {
			path := rig.WriteFile(t, t.TempDir(), "recipe.conf", r.config)
			config, err := flbconf.Read(path)
			rig.Check(t, err)
			equal(t, len(config.Outputs), strings.Count(r.config, "[OUTPUT]"))
			equal(t, strings.Join(config.Warnings, "; "), "")
			for i := range config.Outputs {
				out, code := cli(t, `{"level":"info"}`, "preview", "-c", path, "-o", fmt.Sprint("kafka_go.", i))
				if code != 0 || strings.Contains(out, "warning") {
					t.Errorf("preview exited with %d, want 0 and no warning:\n%s", code, out)
				}
			}
		})
	}
}

func TestRecipes(t *testing.T) {
	needFluentBit(t)
	t.Parallel()
	for heading, r := range readRecipes(t) {
		t.Run(heading, func(t *testing.T) {
			t.Parallel()
			recipeTests[heading](t, daemonSetWith(t, r))
		})
	}
}

// daemonSetWith applies a recipe to the DaemonSet's configuration, as the page tells its reader to.
func daemonSetWith(t *testing.T, r recipe) *example {
	e := newExample(t, shipped.DaemonSet)
	filter, output := strings.Index(e.text, "[FILTER]"), strings.Index(e.text, "[OUTPUT]")
	text := e.text[:output] + r.config + e.text[output:]
	switch {
	case r.goesFirst:
		text = e.text[:filter] + r.config + e.text[filter:]
	case strings.Contains(r.config, "[OUTPUT]"):
		text = e.text[:output] + r.config
		topics := []string{"logs", "logs-errors", "audit", "logs-info", "logs-warn", "logs-error"}
		e.cluster = rig.StartFake(t, 1, kfake.SeedTopics(1, topics...))
	}
	rig.Check(t, os.WriteFile(e.path, []byte(text), 0o600))
	return e
}

// expectMessages runs Fluent Bit, and checks the message fields that each topic holds once it has stopped.
func (e *example) expectMessages(wanted map[string][]string) {
	e.t.Helper()
	host := e.start()
	for topic, want := range wanted {
		e.cluster.AwaitCount(e.t, topic, len(want))
	}
	host.Signal(syscall.SIGTERM)
	equal(e.t, host.Wait(), 0)
	for topic, want := range wanted {
		var got []string
		for _, record := range e.cluster.Read(e.t, topic, len(want)) {
			var value struct{ Message string }
			rig.Check(e.t, json.Unmarshal(record.Value, &value))
			got = append(got, value.Message)
		}
		if !slices.Equal(got, want) {
			e.t.Errorf("%s:\n got %q\nwant %q", topic, got, want)
		}
	}
}

func testErrorsAreCopied(_ *testing.T, e *example) {
	e.print(`{"level":"info","message":"an error"}`, `{"level":"ERROR","message":"b"}`,
		`{"level":"fatal","message":"c"}`, "plain")
	e.expectMessages(map[string][]string{"logs": {"an error", "b", "c", "plain"}, "logs-errors": {"b", "c"}})
}

func testTopicForEachSeverity(_ *testing.T, e *example) {
	e.print("plain", `{"levelname":"WARNING","message":"a"}`, "ERROR b", `{"level":"odd","message":"c"}`)
	e.expectMessages(map[string][]string{
		"logs-info": {"plain"}, "logs-warn": {"a"}, "logs-error": {"ERROR b"}, "logs": {"c"},
	})
}

func testAuditLogsAreApart(_ *testing.T, e *example) {
	e.print(`{"log_type":"audit","message":"a"}`, `{"log_type":"auditor","message":"b"}`, "plain")
	e.expectMessages(map[string][]string{"audit": {"a"}, "logs": {"b", "plain"}})
}

func testNoisyPodIsCapped(t *testing.T, e *example) {
	noisy := e.addPod("shop", "chatty-1")
	for range 2000 {
		rig.Check(t, noisy.Print("noise"))
	}
	e.printNumbered(1000)
	e.expectNoLoss(e.start())
	e.awaitMetric(`fluentbit_filter_drop_records_total{name="throttle.\d"} 1500\b`)
	equal(t, len(e.cluster.Read(t, "logs", 1500)), 1500)
}

func testStackTraceIsOneRecord(_ *testing.T, e *example) {
	trace := []string{
		"java.lang.IllegalStateException: no cart",
		"\tat shop.Cart.total(Cart.java:12)",
		"Caused by: java.io.IOException: closed",
		"\tat shop.Store.read(Store.java:7)",
		"\t... 1 more",
	}
	e.print(slices.Concat([]string{"before"}, trace, []string{"after"})...)
	e.expectMessages(map[string][]string{"logs": {"before", strings.Join(trace, "\n"), "after"}})
}

func testMsgBecomesMessage(_ *testing.T, e *example) {
	e.print(`{"msg":"a"}`, `{"msg":"other","message":"b"}`, "plain")
	e.expectMessages(map[string][]string{"logs": {"a", "b", "plain"}})
}

// recordOfOneLine returns what a line that was logged at rig.EventTime becomes.
func (e *example) recordOfOneLine() *kgo.Record {
	rig.Check(e.t, e.pod.Append("2026-06-09T17:33:22.592Z stdout F hello\n"))
	e.start()
	return e.cluster.Read(e.t, "logs", 1)[0]
}

func testMessageForElasticsearch(t *testing.T, e *example) {
	value := string(e.recordOfOneLine().Value)
	contains(t, value, `"@timestamp":"2026-06-09T17:33:22.592000Z"`, `"app_kubernetes_io/name":"web-1"`)
}

func testMessageForSplunk(t *testing.T, e *example) {
	record := e.recordOfOneLine()
	equal(t, record.Timestamp.UnixMilli(), rig.EventTime.UnixMilli())
	equal(t, rig.Header(record, "splunk.header.host"), "node1")
	equal(t, rig.Header(record, "splunk.header.sourcetype"), "_json")
}

func testMessageForClickHouse(t *testing.T, e *example) {
	value := string(e.recordOfOneLine().Value)
	contains(t, value, `"timestamp":1781026402.592000,`, `"message":"hello"`)
}
