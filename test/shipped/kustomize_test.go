package shipped_test

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kafka_go/test/rig"
	"kafka_go/test/shipped"
)

func TestTheDocumentedOverlaySetsAllThatIsLeftOpen(t *testing.T) {
	if _, err := exec.LookPath("kustomize"); err != nil {
		t.Skip("needs kustomize")
	}
	dir := t.TempDir()
	rig.Check(t, os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS(filepath.Join(rig.Root(), "deploy"))))
	page := shipped.File(t, "docs/install.md")
	overlay := regexp.MustCompile("(?s)```yaml\n(resources:.*?)```").FindStringSubmatch(page)
	rig.WriteFile(t, dir, "mine/kustomization.yaml", overlay[1])
	for _, name := range []string{"username", "password", "ca.crt"} {
		rig.WriteFile(t, dir, "mine/"+name, "my "+name)
	}
	built, err := exec.Command("kustomize", "build", filepath.Join(dir, "mine")).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, built)
	}
	for text, want := range map[string]bool{
		"image: registry.example.com/fluent-bit-kafka:my-tag":                   true,
		"value: kafka.example.com:9093":                                         true,
		"password: " + base64.StdEncoding.EncodeToString([]byte("my password")): true,

		// With a suffix, a changed Secret would restart the pods.
		"secretName: kafka\n": true,
		"name: NODE_NAME":     true,
		"replace-me":          false,
		"my-cluster":          false,
	} {
		if got := strings.Contains(string(built), text); got != want {
			t.Errorf("%q is there: got %t, want %t, in:\n%s", text, got, want, built)
		}
	}
}
