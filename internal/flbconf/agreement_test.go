package flbconf

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"kafka_go/test/rig"
)

// verdictCase is a configuration, and what Fluent Bit makes of it.
type verdictCase struct {
	text    string
	refusal string // It is part of our reason, or empty if Fluent Bit starts. It then has only null outputs.
}

const (
	nullSection = "[OUTPUT]\n    name null\n"
	nullList    = "pipeline:\n  outputs:\n    - name: null\n"
	// The name shows whether a variable has the right value: Fluent Bit refuses any other.
	variableList = "pipeline:\n  outputs:\n    - name: ${a}${b:-}\n"
)

// includable are the files beside each case.
var includable = map[string]string{
	"null.txt": "null\n", "empty.txt": "\n", "keys.conf": "    match *\n", "two.conf": "[OUTPUT]\n  name null\n",
	"d/a.conf": nullSection, "d/.hidden.conf": "?", "list.yaml": nullList, "service.yaml": "service:\n  flush: 1\n",
}

var classicCases = []verdictCase{
	{nullSection + "    match *\n", ""},
	{nullSection + "   match *\n", ":3: this line is indented by 3 spaces, and "},
	{nullSection + "     match *\n", "indented by 5 spaces"},
	{nullSection + "        match *\n", ""},
	{nullSection + "\tmatch *\n", "indented by 1 tab"},
	{nullSection + "match *\n", "indented with spaces or tabs"},
	{nullSection + "\u00a0\u00a0\u00a0\u00a0match *\n", "indented with spaces or tabs"},
	{nullSection + "  # note\n", "this comment is indented"},
	{nullSection + "  \n", "this blank line is indented"},
	{nullSection + "    \n\n# note\n    # note\n", ""},
	{" \n" + nullSection, ":1 by 1 space;"},
	{nullSection + "[OUTPUT]\n  name null\n", "indented by 2 spaces"},
	{nullSection + "@INCLUDE two.conf\n    match *\n", ""},
	{"[OUTPUT]\n\tname null\n\tmatch\t *\n", ""},
	{"[OUTPUT]\r\n    name null\r\n", ""},
	{"\uFEFF" + nullSection, "byte-order mark"},
	{nullSection + "    match\t*\n", "plain space"},
	{nullSection + "    match\n", "a key, a space and a value"},
	{nullSection + "    match \n", "a key, a space and a value"},
	{nullSection + "    [OUTPUT]\n    name null\n", "remove the indentation"},
	{"[OUTPUT\n    name null\n", "no closing ]"},
	{"[OUTPUTS] # note\n    name null\n", ""},
	{nullSection + "[ OUTPUT ]\n    name absent\n[OUTPTU]\n    name absent\n", ""},
	{nullSection + "[INPUT]\n    tag a\n", "has no name"},
	{nullSection + "[PARSER]\n    name a\n    format json\n", "parsers_file"},
	{nullSection + "@INCLUDE keys.conf\n", "expected a section"},
	{"@INCLUDE d/*.conf\n", ""},
	{"@INCLUDE d/?.conf\n", "no file"},
	{"@INCLUDE d/*.none\n", "no file"},
	{"@INCLUDE two.conf \n", "spaces around"},
	{"@INCLUDE\ttwo.conf\n", "plain space"},
	{"@INCLUDE two.conf\n@INCLUDE ./two.conf\n", "included twice"},
	{"@INCLUDE list.yaml\n", "expected a section"},
	{"@NOTE this\n@SET nothing\n" + nullSection, ""},
	{"[OUTPUT]\n    name ${a}\n@set a=null\n", ""},
	{"@SET a = b\n[OUTPUT]\n    name null${a}\n", ""},
	{"@SET a=file://null.txt\n[OUTPUT]\n    name ${a}\n", ""},
}

var yamlCases = []verdictCase{
	{nullList, ""},
	{"\uFEFF" + nullList, ""},
	{nullList + "---\n" + nullList, ""},
	{"env:\n  a: file://null.txt\n" + variableList, ""},
	{"env:\n  a: file://gone.txt\n" + nullList, "gone.txt: no such file"},
	{"env:\n  a: file://empty.txt\n" + nullList, "empty.txt is empty"},
	{"env:\n  - name: a\n    value: nu\n  - b: ll\n" + variableList, ""},
	{"env:\n  - name: a\n    value: x\n    uri: file://null.txt\n    refresh_interval: 5\n" + variableList, ""},
	{"env:\n  - a: 'null'\n    b: x\n" + variableList, ""},
	{"env:\n  - a=b\n" + nullList, "an item of env must be a map"},
	{"env:\n  a: [b]\n" + nullList, "a must be text"},
	{"env:\n" + nullList, "env must be a map"},
	{"includes:\n  - list.yaml\n", ""},
	{"includes: list.yaml\n", "includes must be a list"},
	{"includes:\n  - two.conf\n", "this is the classic format"},
	{"service:\n  flush: 1\nincludes:\n  - service.yaml\n" + nullList, "only one service"},
	{"plugins: a.so\n" + nullList, "plugins must be a list"},
	{"notes:\n  a: b\n" + nullList, ""},
	{"outputs:\n  - name: null\n", `no section named "outputs"`},
	{"pipeline:\n  output:\n    - name: null\n", "only inputs, filters and outputs"},
	{"pipeline:\n  outputs:\n    name: null\n    match: '*'\n", "outputs must be a list"},
	{nullList + "  filters:\n", "filters must be a list"},
	{nullList + "    - match: a\n", "has no name"},
	{nullList + "      match: [a, b]\n", ""},
	{nullList + "      match: []\n", "empty list"},
	{nullList + "      match: {a}\n", "needs quotes"},
	{nullList + "      match:\n        - a: b\n", "an item of match must be text"},
	{nullList + "      match: &m a\n      alias: *m\n", "aliases"},
}

func eachVerdictCase(t *testing.T, test func(t *testing.T, path string, c verdictCase)) {
	dir := t.TempDir()
	t.Chdir(dir)
	for name, text := range includable {
		rig.WriteFile(t, dir, name, text)
	}
	for extension, cases := range map[string][]verdictCase{"conf": classicCases, "yaml": yamlCases} {
		for i, c := range cases {
			path := rig.WriteFile(t, dir, fmt.Sprintf("%d.%s", i, extension), c.text)
			t.Run(filepath.Base(path), func(t *testing.T) { test(t, path, c) })
		}
	}
}

func TestVerdicts(t *testing.T) {
	eachVerdictCase(t, func(t *testing.T, path string, c verdictCase) {
		config, err := Read(path)
		if err == nil {
			err = config.Refusal
		}
		if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Fatalf("%q: got %v, want %s", c.text, err, cmp.Or(c.refusal, "no refusal"))
		}
		if err != nil {
			return
		}
		names := ""
		for _, output := range config.Outputs {
			names += output.Get("name")
		}
		if names == "" || strings.ReplaceAll(names, "null", "") != "" {
			t.Errorf("%q: got the outputs %q, want only null ones", c.text, names)
		}
	})
}

func TestVerdictsAreFluentBits(t *testing.T) {
	if rig.FluentBit() == "" {
		t.Skip("it needs the real Fluent Bit")
	}
	if version, _ := exec.Command(rig.FluentBit(), "--version").Output(); !strings.Contains(string(version), " v5.") {
		t.Skip("older versions know less of YAML")
	}
	eachVerdictCase(t, func(t *testing.T, path string, c verdictCase) {
		said, err := exec.Command(rig.FluentBit(), "--dry-run", "-c", path).CombinedOutput()
		if (err == nil) != (c.refusal == "") {
			t.Errorf("%q: got %v, want %s:\n%s", c.text, err, cmp.Or(c.refusal, "no refusal"), said)
		}
	})
}
