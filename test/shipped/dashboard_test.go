package shipped_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"kafka_go/internal/pipeline"
	"kafka_go/test/rig"
	"kafka_go/test/shipped"
)

// The history is an hour of scrapes of three instances, with every metric that the plugin declares.
const (
	scrapeInterval, history = 15, 3600
	window                  = 60 // This is $__rate_interval, in seconds.

	steady = "steady" // Its counters grow by one a second.
	late   = "late"   // Its counters appear at burstAt, with the value burst, and stay so.
	brief  = "brief"  // Its counters appear like those, for one scrape.

	burstAt, burst = 1800, 600
)

func sampleAt(instance string, second int) (value int, exists bool) {
	if instance == steady {
		return second + 1, true
	}
	return burst, second == burstAt || instance == late && second > burstAt
}

func historyAsOpenMetrics(start int64) string {
	var text strings.Builder
	addSeries := func(name string, labels ...string) {
		for _, instance := range []string{steady, late, brief} {
			all := strings.Join(append(labels, `name="kafka_go.0"`, `instance="`+instance+`"`), ",")
			for second := 0; second <= history; second += scrapeInterval {
				if value, exists := sampleAt(instance, second); exists {
					fmt.Fprintf(&text, "fluentbit_kafka_go_%s{%s} %d %d\n", name, all, value, start+int64(second))
				}
			}
		}
	}
	for _, metric := range pipeline.Metrics() {
		var labels []string
		for _, label := range metric.Labels {
			labels = append(labels, label+`="some"`)
		}
		addSeries(metric.Name, labels...)
	}
	addSeries(pipeline.LatencyMetric.Name+"_bucket", `le="1"`)
	addSeries(pipeline.LatencyMetric.Name+"_bucket", `le="+Inf"`)
	return text.String() + "# EOF\n"
}

// prometheus is a real server that holds the history.
type prometheus struct {
	address string
	start   int64
}

func startPrometheus(t *testing.T) prometheus {
	for _, program := range []string{"prometheus", "promtool"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs " + program)
		}
	}
	dir := t.TempDir()
	p, data := prometheus{rig.FreeAddress(t), time.Now().Unix() - 2*history}, filepath.Join(dir, "data")
	samples := rig.WriteFile(t, dir, "samples", historyAsOpenMetrics(p.start))
	said, err := exec.Command("promtool", "tsdb", "create-blocks-from", "openmetrics", samples, data).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	rig.Run(t, exec.Command("prometheus", "--config.file", rig.WriteFile(t, dir, "empty.yaml", ""),
		"--storage.tsdb.path", data, "--web.listen-address", p.address)).Await("ready to receive web requests", 1)
	return p
}

type series struct {
	Labels map[string]string `json:"metric"`
	Points [][2]json.Number  `json:"values"`
}

// graph asks for a panel's query over the whole history, with the variables filled in as Grafana would.
func (p prometheus) graph(t *testing.T, query, instance string) []series {
	t.Helper()
	query = strings.NewReplacer("$__rate_interval_ms", fmt.Sprint(window*1000), "$__rate_interval",
		fmt.Sprint(window, "s"), "$instance", instance, "$name", ".*").Replace(query)
	response, err := http.PostForm("http://"+p.address+"/api/v1/query_range", url.Values{
		"query": {query}, "step": {fmt.Sprint(scrapeInterval)},
		"start": {fmt.Sprint(p.start + 2*window)}, "end": {fmt.Sprint(p.start + history)},
	})
	rig.Check(t, err)
	body, err := io.ReadAll(response.Body)
	rig.Check(t, err)
	rig.Check(t, response.Body.Close())
	var answer struct{ Data struct{ Result []series } }
	if err := json.Unmarshal(body, &answer); err != nil || len(answer.Data.Result) == 0 {
		t.Fatalf("%s: got %.300s (%v), want a series", query, body, err)
	}
	return answer.Data.Result
}

func (s series) values(t *testing.T) (values []float64) {
	for _, point := range s.Points {
		value, err := strconv.ParseFloat(point[1].String(), 64)
		rig.Check(t, err)
		values = append(values, value)
	}
	return values
}

var (
	legendLabel  = regexp.MustCompile(`\{\{(\w+)\}\}`)
	labelValues  = regexp.MustCompile(`^label_values\((\w+), (\w+)\)$`)
	readsCounter = regexp.MustCompile(`_total\b`)
)

func TestDashboardQueries(t *testing.T) {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	rig.Check(t, json.Unmarshal([]byte(shipped.File(t, "deploy/monitoring/dashboard.json")), &dashboard))
	p := startPrometheus(t)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			parts := labelValues.FindStringSubmatch(variable.Query)
			wantLabel(t, p.graph(t, parts[1], ".*")[0], parts[2])
		}
	}
	for _, panel := range dashboard.Panels {
		t.Run(panel.Title, func(t *testing.T) {
			for _, target := range panel.Targets {
				line := p.graph(t, target.Expr, steady)[0]
				for _, label := range legendLabel.FindAllStringSubmatch(target.LegendFormat, -1) {
					wantLabel(t, line, label[1])
				}
				if !readsCounter.MatchString(target.Expr) {
					continue
				}
				if rates := line.values(t); slices.Min(rates) < 0.99 || slices.Max(rates) > 1.01 {
					t.Errorf("got %v to %v a second, want 1", slices.Min(rates), slices.Max(rates))
				}
				// A count of what is delivered is read for its trend, and any other for its single events.
				if !strings.Contains(target.Expr, "_delivered_") {
					wantTheFirstBurst(t, p, target.Expr)
				}
			}
		})
	}
}

func wantLabel(t *testing.T, s series, label string) {
	t.Helper()
	if s.Labels[label] == "" {
		t.Errorf("got the labels %v, want %s among them", s.Labels, label)
	}
}

// wantTheFirstBurst checks the area under the graph. Prometheus 2 counts both ends of a window, which adds a step.
func wantTheFirstBurst(t *testing.T, p prometheus, query string) {
	t.Helper()
	for _, instance := range []string{late, brief} {
		events := 0.0
		for _, rate := range p.graph(t, query, instance)[0].values(t) {
			events += rate * scrapeInterval
		}
		if events < burst || events > burst*(window+scrapeInterval)/window {
			t.Errorf("%s: got %v events for the instance %s, want %d", query, events, instance, burst)
		}
	}
}
