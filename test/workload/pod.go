package workload

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Pod is a pod with one container, whose log is written as containerd and the kubelet write it.
type Pod struct {
	Name, Namespace string
	// Annotations is the inside of a JSON object.
	Annotations string

	uid, container, containerID string
	path                        string
	log                         *os.File
	rotated                     []string
}

// NewPod makes the pod's log under root/var/log/pods, and its link in root/var/log/containers.
func NewPod(root, namespace, name, container string, r *rand.Rand) (*Pod, error) {
	p := &Pod{
		Name: name, Namespace: namespace, container: container, Annotations: `"prometheus.io/scrape":"true"`,
		uid:         fmt.Sprintf("%08x-7c1d-4e5f-9a2b-%012x", r.Uint32(), r.Uint64()>>16),
		containerID: fmt.Sprintf("%016x%016x%016x%016x", r.Uint64(), r.Uint64(), r.Uint64(), r.Uint64()),
	}
	p.path = filepath.Join(root, "var/log/pods", namespace+"_"+name+"_"+p.uid, container, "0.log")
	link := filepath.Join(root, "var/log/containers", name+"_"+namespace+"_"+container+"-"+p.containerID+".log")
	for _, file := range []string{p.path, link} {
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return nil, err
		}
	}
	if err := p.open(); err != nil {
		return nil, err
	}
	return p, os.Symlink(p.path, link)
}

func (p *Pod) open() (err error) {
	p.log, err = os.OpenFile(p.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return err
}

// Close closes the log.
func (p *Pod) Close() error { return p.log.Close() }

// Object is the pod as the API server gives it.
func (p *Pod) Object() string {
	return fmt.Sprintf(`{"metadata":{"name":%[1]q,"namespace":%[2]q,"uid":%[3]q,"annotations":{%[4]s},`+
		`"labels":{"app.kubernetes.io/name":%[1]q,"pod-template-hash":"%.10[5]s","tier":"backend"}},`+
		`"spec":{"nodeName":"node1"},"status":{"containerStatuses":[{"name":%[6]q,`+
		`"containerID":"containerd://%[5]s","image":"registry.example.com/%[2]s/app:1.42.0"}]}}`,
		p.Name, p.Namespace, p.uid, p.Annotations, p.containerID, p.container)
}

// Print logs one line in the CRI format. A line of over 16 KiB is written in parts.
func (p *Pod) Print(line string) error {
	const longestPart = 16 << 10
	at := time.Now().UTC().Format(time.RFC3339Nano)
	var text strings.Builder
	for ; len(line) > longestPart; line = line[longestPart:] {
		fmt.Fprintf(&text, "%s stdout P %s\n", at, line[:longestPart])
	}
	return p.Append(text.String() + at + " stdout F " + line + "\n")
}

// Append adds text to the log as it is.
func (p *Pod) Append(text string) error {
	_, err := p.log.WriteString(text)
	return err
}

// Rotate renames the log and starts a new one. The log rotated before it is deleted, as the kubelet does once it
// has compressed it.
func (p *Pod) Rotate() error {
	if len(p.rotated) > 0 {
		if err := os.Remove(p.rotated[len(p.rotated)-1]); err != nil {
			return err
		}
	}
	name := fmt.Sprintf("%s.%d", p.path, len(p.rotated))
	p.rotated = append(p.rotated, name)
	if err := os.Rename(p.path, name); err != nil {
		return err
	}
	if err := p.log.Close(); err != nil {
		return err
	}
	return p.open()
}
