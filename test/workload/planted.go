package workload

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tinylib/msgp/msgp"

	"kafka_go/internal/events"
)

// PlantedMarks lists texts of which every planted secret has one, and nothing else has any.
var PlantedMarks = []string{"zq7", "4012888888881881", "8888 8888", "203.0.113", "db8:", "ZQ7ZQ7"}

// PlantedRules is settings that find every planted secret.
var PlantedRules = map[string]string{
	"redact_keys": Redacting["redact_keys"], "redact_patterns": Redacting["redact_patterns"],
	"redact_regex": `pin (zq7\d+)`,
}

// PlantedKeys are the names of the records' fields, for settings to read.
var PlantedKeys = []string{"log", "message", "level", "host", "a", "b", "h"}

const replacement = "[REDACTED]"

// Planted is text or msgpack with secrets in it, and the same as it should be once they are redacted.
type Planted struct{ Original, Redacted string }

func harmless[T string | []byte](text T) Planted { return Planted{string(text), string(text)} }

func (p Planted) then(next Planted) Planted {
	return Planted{p.Original + next.Original, p.Redacted + next.Redacted}
}

func (p Planted) each(convert func(string) string) Planted {
	return Planted{convert(p.Original), convert(p.Redacted)}
}

func asMsgpack(text string) string { return string(msgp.AppendString(nil, text)) }

func asJSON(text string) string {
	quoted, _ := json.Marshal(text) // A string always can be.
	return string(quoted)
}

// plantedTexts pairs the text around a secret with the secret, in which # stands for a number.
var plantedTexts = [][2]string{
	{"%s", "zq7#@example.com"}, {"%s", "4012888888881881"}, {"(%s)", "4012 8888 8888 1881"}, {"%s:80", "203.0.113.#"},
	{"[%s]", "2001:db8::#"}, {"%s", "eyJhbGciOiJub25lIn0.zq7#.c2ln"}, {"Bearer %s", "zq7#"},
	{"%s", "AKIAZQ7ZQ7ZQ7ZQ7ZQ7Z"}, {"amqp://app:%s@mq/", "zq7#"}, {"pin %s", "zq7#"},
	{"%s", "-----BEGIN PRIVATE KEY-----\nzq7#\n-----END PRIVATE KEY-----"},
	{"/?password=%s&b=1", "zq7#"}, {"{'API_KEY': '%s'}", "zq7 # zq7"}, {"sent Authorization: %s", "Basic zq7#"},
}

var lookalikeTexts = []string{
	"ERROR", "é🙂", "a\tb\n", "<&>", "17:12:33.123", "v1.2.3.4", "1781025153000006", "std::vector", "id=7",
	"react@18.2.0", "41111111-1111-1111-1111-111111111111", "passwords: 3",
	"https://example.com:8080/a", `"quoted"`,
}

// planter makes events. One stream of chance decides their structure and another their scalars, so that many records
// can share a shape.
type planter struct{ structure, scalars *rand.Rand }

// PlantedChunk returns a chunk with secrets in its records' keys and values, its metadata and its groups.
func PlantedChunk(seed uint64, records int) (chunk Planted) {
	r := rand.New(rand.NewPCG(seed, 0))
	event := func(at time.Time, metadata, record Planted) {
		chunk = chunk.then(harmless(events.AppendTime([]byte{0x92, 0x92}, at)).then(metadata).then(record))
	}
	none, at := harmless("\x80"), time.Unix(1781025153, 0)
	for range records {
		family := r.Uint64N(4)
		p := planter{rand.New(rand.NewPCG(seed, family)), r}
		if family == 0 {
			p.scalars = p.structure // The whole record then repeats.
		}
		switch record := p.object(0); r.IntN(8) {
		case 0:
			event(at, p.object(1), record)
		case 1:
			event(time.Unix(math.MaxUint32, 0), p.object(1), p.object(1))
			event(at, none, record)
			event(time.Unix(math.MaxUint32-1, 0), none, none)
		default:
			event(at, none, record)
		}
	}
	return chunk
}

func (p planter) secret() Planted {
	text := plantedTexts[p.scalars.IntN(len(plantedTexts))]
	secret := strings.ReplaceAll(text[1], "#", fmt.Sprint(p.scalars.IntN(256)))
	return Planted{fmt.Sprintf(text[0], secret), fmt.Sprintf(text[0], replacement)}
}

func (p planter) text(depth int) Planted {
	if depth < 3 && p.scalars.IntN(4) == 0 {
		return harmless(`{"m":`).then(p.text(depth + 1).each(asJSON)).then(harmless(`,"Password":`)).
			then(Planted{pick(p.scalars, `"zq7\" zq7"`, `["zq7"]`, "4012888888881881"), asJSON(replacement)}).
			then(harmless("}"))
	}
	var text Planted
	for i := range 1 + p.scalars.IntN(3) {
		text = text.then(harmless(strings.Repeat(" ", min(i, 1))))
		if p.scalars.IntN(2) == 0 {
			text = text.then(p.secret())
		} else {
			text = text.then(harmless(pick(p.scalars, lookalikeTexts...)))
		}
	}
	return text
}

func (p planter) object(depth int) Planted {
	keys := p.structure.Perm(len(PlantedKeys))[:1+p.structure.IntN(len(PlantedKeys)-2*depth)]
	object := harmless(msgp.AppendMapHeader(nil, uint32(len(keys))))
	for i, key := range keys {
		switch p.structure.IntN(8) {
		case 0:
			name := harmless(asMsgpack(PlantedKeys[key] + pick(p.structure, ".password", "_Token")))
			secret := pick(p.structure, asMsgpack("zq7"), "\x91\xa3zq7", "\x81\xa3zq7\xc0")
			object = object.then(name).then(Planted{secret, asMsgpack(replacement)})
		case 1:
			name := harmless(fmt.Sprint(i, " ")).then(planter{scalars: p.structure}.secret())
			object = object.then(name.each(asMsgpack)).then(p.value(depth))
		default:
			object = object.then(harmless(asMsgpack(PlantedKeys[key]))).then(p.value(depth))
		}
	}
	return object
}

func (p planter) value(depth int) Planted {
	switch kind := p.structure.IntN(40); {
	case kind < 8 && depth < 2:
		return p.object(depth + 1)
	case kind < 12 && depth < 2:
		return harmless("\x92").then(p.value(depth + 1)).then(p.value(depth + 1))
	case kind == 12 && depth == 0:
		return harmless(strings.Repeat("\x91", 200)).then(p.secret().each(asMsgpack)) // This makes a dead letter.
	}
	switch p.scalars.IntN(8) {
	case 0:
		return Planted{string(msgp.AppendInt64(nil, 4012888888881881)), asMsgpack(replacement)}
	case 1:
		return harmless(msgp.AppendInt64(nil, 1781025153000006))
	case 2:
		binary := harmless(pick(p.scalars, "", "\xff ")).then(p.secret())
		return binary.each(func(data string) string { return string(msgp.AppendBytes(nil, []byte(data))) })
	default:
		return p.text(0).each(asMsgpack)
	}
}
