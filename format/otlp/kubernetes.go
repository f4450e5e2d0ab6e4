package otlp

import (
	"bytes"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/msgpack"
)

// KubernetesKey is the field in which Fluent Bit's kubernetes filter puts a pod's metadata.
const KubernetesKey = "kubernetes"

// kubernetesNames gives the name in OpenTelemetry's semantic conventions of each field that only changes its name.
var kubernetesNames = map[string]string{
	"pod_name":       "k8s.pod.name",
	"pod_id":         "k8s.pod.uid",
	"pod_ip":         "k8s.pod.ip",
	"namespace_name": "k8s.namespace.name",
	"host":           "k8s.node.name",
	"container_name": "k8s.container.name",
	"docker_id":      "container.id",
}

// attributeMap builds a msgpack map.
type attributeMap struct {
	entries []byte
	count   int
}

func (m *attributeMap) add(name string, value []byte) {
	m.entries, m.count = append(msgp.AppendString(m.entries, name), value...), m.count+1
}

func (m *attributeMap) addListOfOne(name string, text []byte) {
	m.add(name, msgp.AppendStringFromBytes(msgp.AppendArrayHeader(nil, 1), text))
}

// WithKubernetes returns a resource's attributes, as a msgpack map, with those that stand for the kubernetes filter's
// map. Either may be nil. The resource's own come last, and so win.
func (w *Writer) WithKubernetes(attributes, kubernetes []byte) []byte {
	if kubernetes == nil {
		return attributes
	}
	var m attributeMap
	for key, value := range msgpack.Entries(kubernetes) {
		name := string(w.json.KeyName(key))
		text, isText := msgpack.StringOf(value)
		switch {
		case kubernetesNames[name] != "":
			m.add(kubernetesNames[name], value)
		case name == "labels" && isMap(value):
			w.addEach(&m, "k8s.pod.label.", value)
		case name == "annotations" && isMap(value):
			w.addEach(&m, "k8s.pod.annotation.", value)
		case name == "container_image" && isText:
			m.addImage(text)
		case name == "container_hash" && isText:
			m.addListOfOne("container.image.repo_digests", text)
		default:
			m.add(KubernetesKey+"."+name, value)
		}
	}
	own, ownEntries := 0, []byte(nil)
	if attributes != nil {
		own, ownEntries = msgpack.Header(attributes)
	}
	return slices.Concat(msgp.AppendMapHeader(nil, uint32(m.count+own)), m.entries, ownEntries)
}

func (w *Writer) addEach(m *attributeMap, prefix string, entries []byte) {
	for key, value := range msgpack.Entries(entries) {
		m.add(prefix+string(w.json.KeyName(key)), value)
	}
}

// addImage takes the tag off an image's name. A colon may also start a registry's port, or be part of a digest.
func (m *attributeMap) addImage(image []byte) {
	colon := bytes.LastIndexByte(image, ':')
	hasTag := colon > bytes.LastIndexByte(image, '/') && !bytes.ContainsRune(image, '@') &&
		!bytes.HasPrefix(image, []byte("sha256:"))
	if !hasTag {
		m.add("container.image.name", msgp.AppendStringFromBytes(nil, image))
		return
	}
	m.add("container.image.name", msgp.AppendStringFromBytes(nil, image[:colon]))
	m.addListOfOne("container.image.tags", image[colon+1:])
}
