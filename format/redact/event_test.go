package redact

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/format/jsonenc"
	"kafka_go/format/msgpack"
)

// pack makes a map of keys and values in turn. A msgp.Raw is taken as it is.
func pack(t testing.TB, entries ...any) msgp.Raw {
	out := msgp.AppendMapHeader(nil, uint32(len(entries)/2))
	for _, entry := range entries {
		var err error
		out, err = msgp.AppendIntf(out, entry)
		check(t, err)
	}
	return out
}

// rewritten returns what r makes of a record, as JSON.
func rewritten(r *Redactor, record []byte) string {
	if out := r.Rewrite(record); out != nil {
		record = out
	}
	text, _ := new(jsonenc.Writer).Value(nil, record, 0)
	return string(text)
}

func TestKeysAtAnyDepth(t *testing.T) {
	r := started(everything(t))
	record := pack(t, "PASSWORD", 1, "a", []any{pack(t, "token", pack(t, "b", true), "n", 2)}, "db.password", nil,
		[]byte("token"), "x", "example.com/secret-name", []byte{0xff})
	equal(t, rewritten(r, record),
		`{"PASSWORD":"#","a":[{"token":"#","n":2}],"db.password":"#","token":"#","example.com/secret-name":"#"}`)
	equal(t, r.Counts(), Counts{Key: 5})
}

func TestKeysThatHoldSecretsKeepTheirValuesApart(t *testing.T) {
	record := pack(t, "a@example.com", 1, "b@example.com", 2, 4111111111111111, 3, pack(t, "token", "x"), 4)
	equal(t, rewritten(started(everything(t)), record), `{"#":1,"#_2":2,"#_3":3,"{\"token\":\"#\"}":4}`)
}

func TestNumbersAndBinaryValues(t *testing.T) {
	r, id := started(everything(t)), []byte("\xff a@example.com\xff")
	record := pack(t, "i", 4111111111111111, "f", 4111111111111111.0, "t", 1781025153000006,
		"e", &msgp.RawExtension{Type: 9, Data: id}, "b", id, "trace_id", id)
	want := pack(t, "i", "#", "f", "#", "t", 1781025153000006, "e", "#", "b", []byte("\xff #\xff"), "trace_id", id)
	equal(t, string(r.Rewrite(record)), string(want))
	equal(t, rewritten(started(withRegex(t, `^12`)), pack(t, "a", 123, "b", 12.5, "c", 3)), `{"a":"#","b":"#","c":3}`)
}

func TestARepeatedMapIsRedactedAndCountedEachTime(t *testing.T) {
	r := started(everything(t))
	for i, ip := range []string{"10.0.0.1", "10.0.0.1", "none", "none", "10.0.0.2", "10.0.0.2"} {
		line := strings.Repeat("token=x ", i%3)
		want := fmt.Sprintf(`{"log":%q,"k":{"ip":%q,"n":1},"z":2}`, strings.ReplaceAll(line, "x", "#"),
			map[bool]string{true: "none", false: "#"}[ip == "none"])
		equal(t, rewritten(r, pack(t, "log", line, "k", pack(t, "ip", ip, "n", 1), "z", 2)), want)
	}
	equal(t, r.Counts(), Counts{Key: 6, IPv4: 4})
}

func TestAPrivateKeyWithARecordForEachLine(t *testing.T) {
	r, full := started(everything(t)), strings.Repeat("Ab+/", 16)
	for _, c := range [][2]string{
		{"before", "before"}, {"-----BEGIN PRIVATE KEY-----\n", "#"}, {full + "\n", "#\n"}, {"INFO " + full, "INFO #"},
		{"another thread", "another thread"}, {"AB", "#"}, {"-----END PRIVATE KEY-----", "-----END PRIVATE KEY-----"},
		{"after", "after"},
	} {
		got := rewritten(r, pack(t, "stream", "stdout", "log", c[0]))
		equal(t, got, fmt.Sprintf(`{"stream":"stdout","log":%q}`, c[1]))
	}
}

func TestEqualValuesHaveEqualDigestsUntilTheKeyChanges(t *testing.T) {
	cfg, key := everything(t), ""
	cfg.HMACKey = func() string { return key }
	r := New(cfg)
	for _, key = range []string{"first", "second"} {
		digest := func(secret string) string {
			mac := hmac.New(sha256.New, []byte(key))
			mac.Write([]byte(secret))
			return fmt.Sprintf("[hmac:%x]", mac.Sum(nil)[:8])
		}
		r.StartChunk()
		record := pack(t, "k", pack(t, "token", `a"b`), "log", `{"token":"a\"b"}`, "n", 4111111111111111,
			"m", "pan 4111111111111111")
		const want = `{"k":{"token":"%s"},"log":"{\"token\":\"%[1]s\"}","n":"%s","m":"pan %[2]s"}`
		equal(t, rewritten(r, record), fmt.Sprintf(want, digest(`a"b`), digest("4111111111111111")))
	}
}

func TestWhatIsTooDeepToSearchIsReplaced(t *testing.T) {
	r := started(everything(t))
	out := r.Rewrite([]byte("\x81\xa1a" + strings.Repeat("\x91", 1<<20) + "\xa6a@b.co"))
	equal(t, string(out), "\x81\xa1a"+strings.Repeat("\x91", maxDepth-1)+"\xa1#")
	equal(t, r.Counts(), Counts{Limit: 1})
}

func FuzzRecord(f *testing.F) {
	f.Add([]byte(pack(f, "k", pack(f, "token", 1, "a@b.co", []any{4111111111111111, []byte("::1")}), "log", pem[:40])))
	r := New(everything(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		size := msgpack.Skip(data)
		if size < 0 || msgpack.KindOf(data) != msgpack.Map {
			return
		}
		r.StartChunk()
		first := bytes.Clone(r.Rewrite(data[:size]))
		if first != nil {
			equal(t, msgpack.Skip(first), len(first))
		}
		r.openKey = openKey{}
		equal(t, string(r.Rewrite(data[:size])), string(first)) // Its maps and keys are known this time.
	})
}
