package registry_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kafka_go/internal/registry"
	"kafka_go/test/rig"
)

var refreshOften = keys{"schema_registry_refresh": "5ms"}

func awaitRequests(t *testing.T, r *rig.Registry, more int64) {
	t.Helper()
	least := r.Requests.Load() + more
	rig.WaitFor(t, fmt.Sprint(least, " requests"), func() (int64, bool) {
		return r.Requests.Load(), r.Requests.Load() >= least
	})
}

func TestLatestIsFollowed(t *testing.T) {
	t.Parallel()
	r := rig.StartRegistry(t, nil)
	r.Add("logs-value", eventV1)
	f := follow(t, configFor(t, r.URL, refreshOften))
	equal(t, f.now("logs"), "Event 1")
	before, _ := f.SchemaFor("logs")
	awaitRequests(t, r, 3)
	after, _ := f.SchemaFor("logs")
	equal(t, after.Schema, before.Schema) // The formatter's work is cached by this pointer.

	r.Add("logs-value", eventV2)
	f.await("logs", "Event 2")

	r.Add("logs-value", `syntax = "proto3"; message A {}`)
	f.awaitLog("keeps the schema Event (id 2, version 2) for now: schema 3 is PROTOBUF")
	r.Proxy.Down()
	f.awaitLog("refused the connection")
	equal(t, f.now("logs"), "Event 2")
}

func TestRegistryThatLosesItsSchemas(t *testing.T) {
	t.Parallel()
	r := rig.StartRegistry(t, nil)
	r.Add("theirs-value", eventV1)
	theirs := follow(t, configFor(t, r.URL, refreshOften.With(keys{"topic": "theirs"})))
	ours := follow(t, configFor(t, r.URL, refreshOften))
	equal(t, theirs.now("theirs")+", "+ours.now("logs"), "Event 1, "+ownName+" 2")

	r.Reset()
	ours.await("logs", ownName+" 1")
	theirs.await("theirs", "none")
	theirs.awaitLog("It has been deleted")
	equal(t, r.SubjectExists("theirs-value"), false)
	r.Add("theirs-value", eventV2)
	theirs.await("theirs", "Event 2")
}

func TestSubjectThatHangsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	r := rig.StartRegistry(t, nil)
	r.Answer("stuck", rig.Hang)
	f := follow(t, configFor(t, r.URL, keys{"topic": "stuck", "flush_timeout": "10ms"}))
	equal(t, f.now("stuck"), "none")
	f.await("other", ownName+" 1")
}

func TestCache(t *testing.T) {
	t.Parallel()
	down := func(r *rig.Registry, _ string) { r.Proxy.Down() }
	damage := func(old, replacement string) func(*rig.Registry, string) {
		return func(r *rig.Registry, path string) {
			text, err := os.ReadFile(path)
			rig.Check(t, err)
			rig.Check(t, os.WriteFile(path, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
			r.Proxy.Down()
		}
	}
	for _, c := range []struct {
		name      string
		meanwhile func(r *rig.Registry, path string)
		given     keys
		want, log string
	}{
		{"the registry is down", down, nil, "Event 1", "keeps the schema Event"},
		{"the registry hangs", func(r *rig.Registry, _ string) { r.Answer("/", rig.Hang) },
			keys{"flush_timeout": "10ms"}, "Event 1", ""},
		{"the registry has a newer one", func(r *rig.Registry, _ string) { r.Add("logs-value", eventV2) },
			nil, "Event 2", ""},
		{"the registry has lost it", func(r *rig.Registry, _ string) { r.Reset() },
			keys{"schema_register": "off"}, "none", "does not have it"},
		{"another version is asked for", down, keys{"schema_registry_version": "2"}, "none", ""},
		{"there is a local schema now", down, keys{"schema_str": eventV2}, "none", ""},
		{"the file is not JSON", damage("{", "\x00"), nil, "none", "schemas.json in buffer_dir cannot be read"},
		{"the schema has changed in it", damage("int", "long"), nil, "none", "part of it is damaged"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, onDisk := rig.StartRegistry(t, nil), keys{"buffer_dir": t.TempDir()}
			r.Add("logs-value", eventV1)
			first := follow(t, configFor(t, r.URL, onDisk))
			equal(t, first.now("logs"), "Event 1")
			first.Close()

			c.meanwhile(r, filepath.Join(onDisk["buffer_dir"], registry.CacheFile))
			second := follow(t, configFor(t, r.URL, onDisk.With(c.given)))
			equal(t, second.now("logs"), c.want)
			second.awaitLog(c.log)
		})
	}
}

func TestCacheIsBounded(t *testing.T) {
	t.Parallel()
	r, dir := rig.StartRegistry(t, nil), t.TempDir()
	f := follow(t, configFor(t, r.URL, keys{"buffer_dir": dir, "max_topics": "3"}))
	for i := range 10 {
		equal(t, f.now(fmt.Sprint("topic", i)), ownName+" 1")
	}
	f.Close()
	text, err := os.ReadFile(filepath.Join(dir, registry.CacheFile))
	rig.Check(t, err)
	equal(t, strings.Count(string(text), `-value"`), 4) // The fixed topic has a place too.
	equal(t, strings.Count(string(text), "LogRecord"), 1)
}
