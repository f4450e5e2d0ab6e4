package severity_test

import (
	"os"
	"strings"
	"testing"

	"kafka_go/format/severity"
)

type sample struct{ group, want, line string }

// samples reads a table in testdata, whose first lines describe it.
func samples(t testing.TB, name string) (all []sample) {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	blocks := strings.Split(strings.NewReplacer("␛", "\x1b", "␉", "\t").Replace(string(text)), "\n\n")
	for _, block := range blocks[1:] {
		heading, rows, _ := strings.Cut(strings.TrimSpace(block), "\n")
		group, _, _ := strings.Cut(heading, " | ")
		for row := range strings.SplitSeq(rows, "\n") {
			all = append(all, sample{group, strings.TrimSpace(row[:len("error ")]), row[len("error "):]})
		}
	}
	return all
}

func checkLines(t *testing.T, all []sample) {
	t.Helper()
	for _, s := range all {
		// Docker's log driver leaves the line break on, and a long message must make no difference.
		for _, end := range []string{"", "\n", " " + strings.Repeat("and so on ", 100)} {
			if got := severity.OfLine([]byte(s.line + end)).String(); got != s.want {
				t.Errorf("%s: %.120q: got %s, want %s", s.group, s.line+end, got, s.want)
				break
			}
		}
	}
}

func TestLinesOfLoggers(t *testing.T) { checkLines(t, samples(t, "loggers.txt")) }

func TestNearMisses(t *testing.T) { checkLines(t, samples(t, "near-misses.txt")) }

func TestOtherLayouts(t *testing.T) {
	checkLines(t, []sample{
		{"bare", "error", "ERROR"},
		{"padded", "warn", " WARN [main] disk full"},
		{"systemd", "error", "<3>disk full"},
		{"syslog", "warn", "<132>1 2027-01-02T14:48:22Z host app - - - disk full"},
		{"glog with a year", "fatal", "F20270102 14:48:22.673581 7 main.cc:17] disk full"},
		{"dotted date", "error", "02.01.2027 14:48:22 ERROR disk full"},
		{"day first", "error", "2 Jan 2027 14:48:22 ERROR disk full"},
		{"seconds since 1970", "error", "1798901302.672\terror\tdisk full"},
		{"uptime", "error", "1234 [main] ERROR App - disk full"},
		{"time zone", "error", "2027-01-02 15:48:33.710 CET [7] ERROR:  division by zero"},
		{"thread pool", "error", "2027-01-02T14:49:06.125Z pool-1-thread-2 ERROR disk full"},
		{"module and level", "error", "[Sat Jan 02 14:48:22.672 2027] [core:error] [pid 7] disk full"},
		{"logger first", "error", "2027-01-02 14:48:22,807 app.db ERROR disk full"},
		{"between bars", "error", "2027-01-02 14:48:22.6725|Error|Shop.Cart|disk full"},
		{"coloured label", "error", "\x1b[31merror\x1b[39m: disk full"},
		{"Go's runtime", "fatal", "fatal error: all goroutines are asleep"},
		{"logfmt after a time", "error", "2027/01/02 14:48:22 level=error msg=full"},
		{"logfmt, late", "error", "logger=db query=" + strings.Repeat("x", 500) + ` lvl="eror"`},
		{"JSON, late", "error", `{"message":"` + strings.Repeat(`\"\\`, 500) + `","level":"ERROR"}`},
		{"JSON, nested", "error", `{"log": {"logger": "app", "level": "error"}}`},
		{"JSON, cut short", "error", `{"level":"error","msg":"disk f`},
		{"a word that the limit cuts", "none", "14:48:22" + strings.Repeat(" ", 243) + "ERRORS"},
	})
}

func TestOfPrefixReadsNoFields(t *testing.T) {
	for line, want := range map[string]severity.Level{
		"ERROR disk full": severity.Error, "level=error": severity.None, `{"level":"error"}`: severity.None,
	} {
		if got := severity.OfPrefix([]byte(line)); got != want {
			t.Errorf("%q: got %s, want %s", line, got, want)
		}
	}
}

// A search that went back over the line would not end on these.
func TestLongLinesOfNearMatches(t *testing.T) {
	for start, unit := range map[string]string{
		"": "level=x ", "{": `"level":`, `{"`: `\\\"`, `a="`: `\"`, "[": "[", "1": "1", "E": "0", `{"log":`: "{",
	} {
		line := start + strings.Repeat(unit, 10<<20/len(unit))
		if got := severity.OfLine([]byte(line)); got != severity.None {
			t.Errorf("%.40q: got %s, want none", line, got)
		}
	}
}

func FuzzOfLine(f *testing.F) {
	for _, s := range append(samples(f, "loggers.txt"), samples(f, "near-misses.txt")...) {
		f.Add([]byte(s.line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		whole, prefix := severity.OfLine(line), severity.OfPrefix(line)
		if prefix != severity.None && prefix != whole {
			t.Errorf("%q: OfPrefix gives %s, but OfLine %s", line, prefix, whole)
		}
		for start, want := range map[string]severity.Level{"INFO x ": severity.Info, "it said ": severity.None} {
			if got := severity.OfLine(append([]byte(start), line...)); got != want {
				t.Errorf("%q after %q: got %s, want %s", line, start, got, want)
			}
		}
		severity.FieldNamed(line).OfText(line)
	})
}
