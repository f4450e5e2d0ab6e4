package redact

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

const (
	jwt = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl-_x"
	pem = "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\nMIIEow+/\nAB==\n-----END RSA PRIVATE KEY-----"
)

var assignments = [][2]string{
	{`GET /?password=x&b=1 HTTP/1.1`, `GET /?password=#&b=1 HTTP/1.1`},
	{`password=p&ss,w;rd"' next`, `password=#' next`},
	{`Server=db;Password=a1;Timeout=3`, `Server=db;Password=#;Timeout=3`},
	{`User(name=bob, password=a1, age=3) (token=b2)`, `User(name=bob, password=#, age=3) (token=#)`},
	{`got "password": "a \" b", "n": 1`, `got "password": "#", "n": 1`},
	{`{'password': 'x y', 'token': b'z', 'n': 1}`, `{'password': '#', 'token': b'#', 'n': 1}`},
	{`{"password"=>"x", :token => "y"}`, `{"password"=>"#", :token => "#"}`},
	{`&{Name:bob Password:x} map[token:y]`, `&{Name:bob Password:#} map[token:#]`},
	{`set password = 'it''s' where`, `set password = '#' where`},
	{`run --password=x --db.password=y user[password]=z`, `run --password=# --db.password=# user[password]=#`},
	{`msg="bad password=x" n=1`, `msg="bad password=#" n=1`},
	{`msg="{\"password\":\"a \\\" b\",\"n\":1}" n=2`, `msg="{\"password\":\"#\",\"n\":1}" n=2`},
	{`body {"token": {"a": ["}", 1]}, "n": 1}`, `body {"token": #, "n": 1}`},
	{`body {"token":12,"n":1}`, `body {"token":#,"n":1}`},
	{`{"n":1,"password":"cut sho`, `{"n":1,"password":"#`},
	{"body {\"password\"\n :\n \"x\"}", "body {\"password\"\n :\n \"#\"}"},
	{`sent Authorization: Basic dTpw to db`, `sent Authorization: # to db`},
	{`sent Authorization: Digest a="b", c="d"`, `sent Authorization: #`},
	{"GET /\r\nAuthorization: Odd a b\r\nHost: h", "GET /\r\nAuthorization: #\r\nHost: h"},
	{"db:\n  password: two words\n  user: u", "db:\n  password: #\n  user: u"},
	{`> Cookie: a=1; b=2`, `> Cookie: #`},
	{`login password: x for bob`, `login password: # for bob`},
	{`bad token: password: x`, `bad token: # #`},
	{`bad token: password="a b" n=1`, `bad token: # n=1`},
	{`X-API-Key=a MY_SECRET_2=b {"api key": "c"}`, `X-API-Key=# MY_SECRET_2=# {"api key": "#"}`},
	{`url=/?password\u003dx`, `url=/?password\u003d#`},
}

var patterns = [][2]string{
	{`to <bob.o'neil+x@mail.example.co.uk>, 'zoë@exämple.de'.`, `to <#>, '#'.`},
	{`/?to=bob%40example.com&n=1 a\nbob@example.com`, `/?to=#&n=1 a\n#`},
	{`送信先bob@example.comです`, `送信先#です`},
	{`4111111111111111,5555-5555-5555-4444 3782 822463 10005.`, `#,# #.`},
	{`12 4111 1111 1111 1111 12 28 pan%3D4111111111111111`, `12 # 12 28 pan%3D#`},
	{`from 10.0.0.1:80, db/192.168.1.255 to 8.8.8.8. 1.1.1.1-2.2.2.2`, `from #:80, db/# to #. #-#`},
	{`[2001:db8::1]:443 src:fe80::1%eth0 ::1 ::ffff:10.0.0.1.`, `[#]:443 src:#%eth0 # #.`},
	{`/0:0:0:0:0:0:0:1:54321 2001:0db8:85a3:0000:0000:8a2e:0370:7334: down`, `/#:54321 #: down`},
	{`jwt ` + jwt + `. Then`, `jwt #. Then`},
	{`cut ` + jwt[:30], `cut #`},
	{`-H "X: Bearer x" bearer  a.b/c+d== Bearer token: y`, `-H "X: Bearer #" bearer  # Bearer token: #`},
	{`id AKIAIOSFODNN7EXAMPLE/2026`, `id #/2026`},
	{"key " + pem + " loaded", "key # loaded"},
	{"key " + strings.ReplaceAll(pem, "\n", `\n`) + " loaded", "key # loaded"},
	{"key " + pem[:60], "key #"},
	{"token=" + pem + " loaded", "token=# loaded"},
	{`postgres://u:p@ss@db.example.com:5432/a@b redis://:p/w@h`, `postgres://u:#@db.example.com:5432/a@b redis://:#@h`},
}

var jsonLines = [][2]string{
	{`{"password": "a \" b", "n": 1}` + "\n", `{"password": "#", "n": 1}` + "\n"},
	{`{"token":{"a":["}"]},"Password":12,"secret":null}`, `{"token":"#","Password":"#","secret":"#"}`},
	{`{"pan":4111111111111111,"l":[-4111111111111111.0]}`, `{"pan":"#","l":["#"]}`},
	{`{"pass\u0077ord":"x","bob\u0040example.com":1}`, `{"pass\u0077ord":"#","#":1}`},
	{`{"m":"\ud83d\ude42\tbob@example.com\u00e9\n"}`, `{"m":"\ud83d\ude42\t#\n"}`},
	{`{"m":"password=x\u0026b=1","u":"a:\/\/u:p@h"}`, `{"m":"password=#\u0026b=1","u":"a:\/\/u:#@h"}`},
	{`{"m":"say password:","n":"x"}`, `{"m":"say password:","n":"x"}`},
	{`{"m":"{\"token\":1,\"m\":\"{\\\"token\\\":[]}\"}"}`,
		`{"m":"{\"token\":\"#\",\"m\":\"{\\\"token\\\":\\\"#\\\"}\"}"}`},
	{`{"k":"` + strings.ReplaceAll(pem[:60], "\n", `\n`) + `","n":1}`, `{"k":"#","n":1}`},
}

func TestValuesOfNamesInText(t *testing.T) {
	expectLines(t, everything(t), assignments)
	// Globs with fixed endings have a narrower trigger.
	expectLines(t, withKeys(t, "password", "token", "authorization", "*api?key", "cookie", "my_secret_2"), assignments)
	expectLines(t, withKeys(t, "k", "CLÉ", "a*z"), [][2]string{{`k=1 Clé=2 "a/z":3`, `k=# Clé=# "a/z":#`}})
}

func TestPatterns(t *testing.T)  { expectLines(t, everything(t), patterns) }
func TestJSONLines(t *testing.T) { expectLines(t, everything(t), jsonLines) }

func TestOnlyTheChosenPatternsApply(t *testing.T) {
	secrets := map[Rule]string{
		Email: "a@example.com", Card: "4111111111111111", IPv4: "10.0.0.1", IPv6: "fe80::1", JWT: jwt,
		Bearer: "Bearer x", AWSKey: "ASIAIOSFODNN7EXAMPLE", PrivateKey: pem, URLPassword: "a://u:p@h",
	}
	for rule := range secrets {
		r := started(&Config{Patterns: []Rule{rule}})
		for _, secret := range secrets {
			redactLine(r, secret)
		}
		var want Counts
		want[rule] = 1
		equal(t, r.Counts(), want)
	}
}

func TestLookalikesAreKept(t *testing.T) {
	for _, line := range []string{
		`2026-06-09T17:12:33.123456789Z 17:12:33:123 09/Jun/2026:17:12:33 +0000 2026.06.09.17`,
		`1781025153004 1781025153000006 1781025153000000005 20260609171230 0.4111111111111111`,
		`4111111111111112 41111111111111110000 a4111111111111111 4111111111111111f 4111 1111-1111 1111`,
		`41111111-1111-1111-1111-111111111111 00000000-4111-1111-1111-111111111111 dd.trace_id=4111111111111111110`,
		`00-4111111111111111abcdef0123456789-00f067aa0ba902b7-01`,
		`v1.2.3.4 1.2.3 1.3.6.1.4.1.9 10.0.19041.1 256.1.1.1 Chrome/120.0.0.0`,
		`Version=4.0.0.0 version: 1.2.3.4 version="4.2.4.0"`,
		`std::vector Face::add a::b x[1::2] :: 00:1a:2b:3c:4d:5e 50:06:01:60:3b:20:19:d4`,
		`arn:aws:iam::123456789012:root`,
		`react@18.2.0 @types/node app@sha256:ab logo@2x.png getty@tty1.service root@localhost Foo@1b6d3586`,
		`at ApiKeyJwtFilterChain.run.next eyJhbGciOiJIUzI1NiJ9`,
		`missing bearer token. Bearer realm="api" the bearer of it, a wearer x`,
		`ASIAPACIFIC AKIAIOSFODNN7EXAMPLE1`,
		"-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----",
		`http://host:8080/@bob https://u@host/ http://[::]:80/`,
		`passwords=3 password_age=3 token.go:42 token::refresh password= user=bob password="" the password is wrong`,
		`msg="enter password:" n=1`,
		`C:\new\table \u12 \`,
	} {
		expectLines(t, everything(t), [][2]string{{line, line}})
	}
}

func TestRegex(t *testing.T) {
	expectLines(t, withRegex(t, `pin (\d+)(x)?|none`), [][2]string{{`pin 12x none pin 3`, `pin #x none pin #`}})
	expectLines(t, withRegex(t, `\d*`), [][2]string{{`a12b`, `a#b`}})
	expectLines(t, withRegex(t, `id=\S+`), [][2]string{{`{"m":"id=1","n":2}`, `{"m":"#","n":2}`}})
	expectLines(t, withRegex(t, `^\d+$`), [][2]string{{`{"m":"12","n":3,"o":"a4"}`, `{"m":"#","n":"#","o":"a4"}`}})
	expectLines(t, withRegex(t, `"pin":"?(\w+)`), [][2]string{
		{`[{"pin":"1 a"},{"pin":2}]`, `[{"pin":"# a"},{"pin":"#"}]`},
	})
	expectLines(t, withRegex(t, `a":.*c`), [][2]string{{`{"a":[1,"\n"],"cd":2}`, `{"#":["#","#"],"#d":2}`}})
}

func TestLaterMatchesAreThoseOfOneSearch(t *testing.T) {
	text := strings.Repeat("ab aab é1 b\nab,", 50)
	for _, expression := range []string{`\bab`, `(?m)^a|b$`, `^a|1`, `a*`, `é.`, `(?i)\QAB`, `\B[ab]`} {
		want := regexp.MustCompile(expression).ReplaceAllStringFunc(text, func(match string) string {
			return strings.Repeat("#", min(len(match), 1))
		})
		want = regexp.MustCompile("#+").ReplaceAllString(want, "#") // Matches that touch are joined.
		equal(t, redactLine(started(withRegex(t, expression)), text), want)
	}
}

func TestARegexThatRereadsTheTextIsCutShort(t *testing.T) {
	r := started(withRegex(t, `a(?:.*z)?`))
	got := redactLine(r, strings.Repeat("a ", 20_000))
	equal(t, got, strings.Repeat("# ", plainSearches+maxReadings)+"#")
}

func TestBadGlobsAndExpressionsShowWhere(t *testing.T) {
	_, err := ParseGlob("pass[wo")
	equal(t, fmt.Sprint(err), `the glob "pass[wo" is malformed from character 5, at "[wo"`)
	_, err = ParseExpression(`pin=\d++`)
	equal(t, fmt.Sprint(err), "invalid nested repetition operator from character 7, at `++`")
}

func TestReplacementIsEscapedInsideJSON(t *testing.T) {
	cfg := everything(t)
	cfg.With = `"`
	expectLines(t, cfg, [][2]string{
		{`token=1`, `token="`},
		{`{"token":1,"m":"{\"token\":\"a\"}"}`, `{"token":"\"","m":"{\"token\":\"\\\"\"}"}`},
	})
}

func TestGrowthIsBounded(t *testing.T) {
	cfg := everything(t)
	cfg.With = strings.Repeat("#", MaxReplacement)
	r := started(cfg)
	equal(t, redactLine(r, strings.Repeat("::1 ", 1000)), cfg.With)
	equal(t, r.Counts(), Counts{Limit: 1})
}

// A finder that read these lines again from each trigger would take hours, and the test would time out.
func TestLongLinesOfNearMatches(t *testing.T) {
	r := started(everything(t))
	for _, piece := range []string{
		"1.", "1.1.1.999.", "4", "4111 ", ":", "fe80:", "a@", "a.", "@a", "a%40b.co", "-eyJ", "eyJ.",
		"bearer of ", "AKIA", "-----BEGIN A", "a://b:", "token= ", "token:", `token=" `, "token=)", "token=a&",
		`":`, `':`, " ", `\`, `\u005c`, "[",
	} {
		line := strings.Repeat(piece, 1<<20/len(piece)) + "@="
		if got := redactLine(r, line); len(got) > 2*len(line) {
			t.Errorf("%q grew from %d to %d bytes", piece, len(line), len(got))
		}
	}
}

func FuzzText(f *testing.F) {
	for _, cases := range [][][2]string{assignments, patterns, jsonLines} {
		for _, c := range cases {
			f.Add(c[0])
		}
	}
	plain, awkward := everything(f), everything(f)
	awkward.With, awkward.Regex = "\"\\\n", withRegex(f, `x(.{1,4})|\d\d`).Regex
	redactors := []*Redactor{New(plain), New(awkward)}
	f.Fuzz(func(t *testing.T, text string) {
		asJSON, err := json.Marshal(map[string]string{"m": text})
		check(t, err)
		for _, r := range redactors {
			for _, line := range []string{text, string(asJSON)} {
				r.StartChunk()
				got := redactLine(r, line)
				switch {
				case isJSON([]byte(line)) && !json.Valid([]byte(got)):
					t.Errorf("%q became %q, which is not JSON", line, got)
				case utf8.ValidString(line) && !utf8.ValidString(got):
					t.Errorf("%q became %q, which is not UTF-8", line, got)
				case len(got) > maxGrowth*len(line)+growthSlack:
					t.Errorf("%d bytes became %d", len(line), len(got))
				}
			}
		}
		// No text before or after a secret hides it.
		for _, secret := range []string{"QKIAIOSF@example.com", "AKIAIOSFODNN7EXAMPLE"} {
			redactors[0].StartChunk()
			got := redactLine(redactors[0], text+" "+secret+" "+text)
			if strings.Contains(got, "KIAIOSF") && !strings.Contains(text, "KIAIOSF") {
				t.Errorf("%q is left in %q", secret, got)
			}
		}
	})
}
