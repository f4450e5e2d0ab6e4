package rig

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/otlp"
	"kafka_go/format/signals"
)

// Keys is one section of a configuration.
type Keys map[string]string

// With returns a copy of k with more keys. An empty value removes one.
func (k Keys) With(more Keys) Keys {
	merged := Keys{}
	maps.Copy(merged, k)
	maps.Copy(merged, more)
	maps.DeleteFunc(merged, func(_, value string) bool { return value == "" })
	return merged
}

// Flags returns the keys as the CLI's -p flags.
func (k Keys) Flags() (flags []string) {
	for _, key := range slices.Sorted(maps.Keys(k)) {
		flags = append(flags, "-p", key+"="+k[key])
	}
	return flags
}

// Section returns the keys in the classic format.
func (k Keys) Section(name string) string {
	text := "[" + name + "]\n"
	for _, key := range slices.Sorted(maps.Keys(k)) {
		text += fmt.Sprintf("    %s %s\n", key, k[key])
	}
	return text
}

// Host is a running process that has loaded the plugin.
type Host struct {
	*Process
	input io.WriteCloser

	setup *Setup

	metricsFile string // Only the test host has one.
	monitor     string // Only Fluent Bit has one.
}

// LatestVersion is the Fluent Bit that the test host poses as unless it is told another.
const LatestVersion = "5.1.1"

// StartTestHost runs the stand-in for Fluent Bit. It does not wait for the outputs to start.
func StartTestHost(t T, outputs ...Keys) *Host {
	t.Helper()
	return StartTestHostAs(t, LatestVersion, Setup{Outputs: outputs})
}

// StartTestHostAs has the stand-in pose as a version of Fluent Bit, such as "3.0.1". Of the setup it follows the
// outputs, the service's flush and grace, and the forward input's storage.type.
func StartTestHostAs(t T, version string, setup Setup) *Host {
	t.Helper()
	h := &Host{setup: &setup, metricsFile: filepath.Join(t.TempDir(), "metrics")}
	args := append([]string{Build(t, Plugin), version, h.metricsFile}, h.testHostConfig()...)
	cmd := exec.Command(Build(t, testHost), args...)
	input, err := cmd.StdinPipe()
	Check(t, err)
	h.Process, h.input = Run(t, cmd), input
	return h
}

// testHostConfig leaves out the outputs of other plugins.
func (h *Host) testHostConfig() []string {
	args := h.setup.Service.With(h.setup.Forward).pairs()
	for _, output := range h.setup.Outputs {
		if output["name"] == "" {
			args = append(append(args, "-o"), output.pairs()...)
		}
	}
	return args
}

func (k Keys) pairs() (pairs []string) {
	for key, value := range k {
		pairs = append(pairs, key+"="+value)
	}
	return pairs
}

// FluentBit returns the path of the real Fluent Bit, or "" if there is none.
func FluentBit() string {
	onPath, _ := exec.LookPath("fluent-bit")
	return cmp.Or(os.Getenv("FLUENT_BIT"), onPath)
}

// Setup describes a run of the real Fluent Bit. It always has a forward input, which Send uses.
type Setup struct {
	Binary  string // FluentBit() if empty
	Dir     string // keeps its storage between runs; a new one if empty
	Service Keys
	Forward Keys
	Inputs  []Keys
	Outputs []Keys // kafka_go, matching everything, unless they say otherwise
	Wrapper []string
	// WithoutPlugin leaves the Go runtime out of the process.
	WithoutPlugin bool
}

// StartFluentBit runs the real Fluent Bit. It does not wait for the outputs to start.
func StartFluentBit(t T, setup Setup) *Host {
	t.Helper()
	if setup.Dir == "" {
		setup.Dir = t.TempDir()
	}
	h := &Host{setup: &setup, monitor: FreeAddress(t)}
	address := listenKeys("listen", "port", FreeAddress(t))
	setup.Forward = Keys{"name": "forward", "buffer_max_size": "64M"}.With(setup.Forward).With(address)
	args := append(slices.Clone(setup.Wrapper), cmp.Or(setup.Binary, FluentBit()), "-c", h.writeConfig(t))
	if !setup.WithoutPlugin {
		args = append(args, "-e", Build(t, Plugin))
	}
	h.Process = Run(t, exec.Command(args[0], args[1:]...))
	return h
}

func listenKeys(hostKey, portKey, address string) Keys {
	host, port, _ := net.SplitHostPort(address)
	return Keys{hostKey: host, portKey: port}
}

func (h *Host) writeConfig(t T) string {
	s := h.setup
	service := Keys{
		"flush": "0.1", "grace": "2", "scheduler.base": "1", "scheduler.cap": "2", "http_server": "on",
		"storage.path": filepath.Join(s.Dir, "storage"), "hot_reload": "on", "hot_reload.ensure_thread_safety": "off",
	}
	service = service.With(listenKeys("http_listen", "http_port", h.monitor)).With(s.Service)
	text := service.Section("SERVICE") + s.Forward.Section("INPUT")
	for _, input := range s.Inputs {
		text += input.Section("INPUT")
	}
	for _, output := range s.Outputs {
		text += Keys{"name": "kafka_go", "match": "*"}.With(output).Section("OUTPUT")
	}
	return WriteFile(t, s.Dir, "fluent-bit.conf", text)
}

// IsReal reports whether the host is Fluent Bit itself.
func (h *Host) IsReal() bool { return h.monitor != "" }

const (
	fluentBitStarted = "stream processor started"
	testHostStarted  = "[ host] started"
)

// Ready waits until every output has started.
func (h *Host) Ready() *Host {
	h.t.Helper()
	if h.IsReal() {
		h.Await(fluentBitStarted, 1)
	} else {
		h.Await(testHostStarted, 1)
	}
	return h
}

// Send hands the host a chunk. Fluent Bit may join it to others with the same tag.
func (h *Host) Send(tag string, chunk []byte) {
	h.t.Helper()
	var head, options []byte
	if h.IsReal() {
		head = msgp.AppendBytesHeader(msgp.AppendString([]byte{0x93}, tag), uint32(len(chunk)))
		number := byte(slices.Index(otlp.Signals, signals.Of(chunk))) // Fluent Bit has them in the same order.
		options = append([]byte("\x81\xadfluent_signal"), number)
	} else {
		head = binary.NativeEndian.AppendUint32(head, uint32(len(tag)))
		head = binary.NativeEndian.AppendUint32(head, uint32(len(chunk)))
		head = append(head, tag...)
	}
	if h.input == nil {
		conn, err := net.Dial("tcp", net.JoinHostPort(h.setup.Forward["listen"], h.setup.Forward["port"]))
		Check(h.t, err)
		h.t.Cleanup(func() { _ = conn.Close() })
		h.input = conn
	}
	if conn, ok := h.input.(net.Conn); ok {
		Check(h.t, conn.SetDeadline(time.Now().Add(Patience)))
	}
	_, err := (&net.Buffers{head, chunk, options}).WriteTo(h.input)
	Check(h.t, err)
}

// Ingested waits until Fluent Bit has taken in everything sent so far.
func (h *Host) Ingested() {
	h.t.Helper()
	conn, ok := h.input.(*net.TCPConn)
	if !ok {
		return
	}
	// It closes its side when it has read to the end of ours.
	Check(h.t, conn.SetDeadline(time.Now().Add(Patience)))
	Check(h.t, conn.CloseWrite())
	_, err := io.Copy(io.Discard, conn)
	Check(h.t, err)
	h.input = nil
}

// Stop shuts the host down in good order, and returns its exit code.
func (h *Host) Stop() int {
	h.t.Helper()
	if h.IsReal() {
		h.Ingested()
		h.Signal(syscall.SIGTERM)
	} else {
		_ = h.input.Close() // it may have ended by itself
	}
	return h.Wait()
}

// Reload has the host read its configuration again, with these outputs if any are given, and waits until they start.
// An output with a name of its own, such as null, is left out by the test host.
func (h *Host) Reload(outputs ...Keys) {
	h.t.Helper()
	started := testHostStarted
	if h.IsReal() {
		started = fluentBitStarted
	}
	before := strings.Count(h.Log(), started)
	h.BeginReload(outputs...)
	h.Await(started, before+1)
	if h.IsReal() {
		time.Sleep(200 * time.Millisecond) // a second SIGHUP before the first is quite done ends the process
	}
}

// BeginReload is Reload without the wait, for outputs that will not start.
func (h *Host) BeginReload(outputs ...Keys) {
	h.t.Helper()
	if outputs != nil {
		h.setup.Outputs = outputs
	}
	if !h.IsReal() {
		h.Send("test_host_reload", []byte(strings.Join(h.testHostConfig(), "\x00")))
		return
	}
	h.Ingested()
	h.writeConfig(h.t)
	h.Signal(syscall.SIGHUP)
}

// AbandonReload has the host begin a reload, register the plugin again, and then find the configuration invalid.
func (h *Host) AbandonReload() {
	h.t.Helper()
	const halted = "Reloading is halted"
	before := strings.Count(h.Log(), halted)
	if h.IsReal() {
		valid := h.setup.Outputs
		h.BeginReload(Keys{"name": "null", "no_such_key": "on"})
		h.setup.Outputs = valid
	} else {
		h.Send("test_host_abandon_reload", nil)
	}
	h.Await(halted, before+1)
}

// Metrics returns the host's Prometheus page, which is up to a second old, or "" if it has none yet.
func (h *Host) Metrics() string {
	if !h.IsReal() {
		page, _ := os.ReadFile(h.metricsFile) // It does not exist until the outputs have started.
		return string(page)
	}
	// Fluent Bit 3.0.1 may never answer a request that comes during a reload.
	client := http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + h.monitor + "/api/v2/metrics/prometheus")
	if err != nil {
		return ""
	}
	page, err := io.ReadAll(response.Body)
	Check(h.t, cmp.Or(err, response.Body.Close()))
	return string(page)
}
