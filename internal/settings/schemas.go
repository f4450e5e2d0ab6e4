package settings

import (
	"errors"
	"math"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"kafka_go/format"
	"kafka_go/internal/registry"
)

const recordNamePlaceholder = "{record_name}"

// schemaDraft holds the local schema's settings until it is compiled.
type schemaDraft struct{ file, text string }

func (d declarations) schemaSettings() []setting {
	s := &d.Schemas
	inline := text(&d.localSchema.text).hidden(never) // It is long, and its errors give the line.
	return append([]setting{
		{"schema_file", "", filePath(&d.localSchema.file),
			"The [schema](schemas.md) for `format avro` or `protobuf`. Unset, it is the registry's, or else our own."},
		{"schema_str", "", inline, "The same, as text."},
		{"protobuf_message", "", text(&s.Message), "The message's full name. Required if the file has several."},
		{"schema_extra_field", "extra", text(&d.Format.Schema.ExtraField),
			"If the schema has this field, as a map of strings or a string, it takes the fields that have no place. " +
				"`off` for none."},
		{"schema_id", "", integer(&s.ID, 1, math.MaxInt32),
			"Use this id, and no subject. With a local schema, the registry is then never asked."},
		{"schema_registry_url", "", parsed(&s.Access.URLs, "a list of URLs", parseRegistryURLs).hidden(never),
			"The addresses of one schema registry. With it or `schema_id`, values have Confluent's framing."},
		{"schema_registry_subject", registry.TopicPlaceholder + "-value", parsed(&s.Subject, "text", parseSubject),
			"It may have `{topic}` and `{record_name}`."},
		{"schema_registry_version", "latest", checked(&s.Version, "latest, or a version's number", parseVersion),
			"The version to use, if there is no local schema."},
		{"schema_register", "on", boolean(&s.Register), "Whether to register a schema that the subject lacks."},
		{"schema_registry_refresh", "5m", duration(&s.Refresh, time.Millisecond),
			"How often the subjects in use are looked up again."},
	}, d.registryAccessSettings()...)
}

func (d declarations) registryAccessSettings() []setting {
	a := &d.Schemas.Access
	const fromFile = "The same, from a file."
	secretFile := func(into *string) value { return filePath(into).hidden(never) }
	return []setting{
		{"schema_registry_http_user", "", secret(&a.User.Value),
			"For basic authentication. Credentials go only over https, except on loopback."},
		{"schema_registry_http_user_file", "", secretFile(&a.User.File),
			"The same, from a file. The registry's credentials and certificates are read again for each request."},
		{"schema_registry_http_passwd", "", secret(&a.Password.Value), "For basic authentication."},
		{"schema_registry_http_passwd_file", "", secretFile(&a.Password.File), fromFile},
		{"schema_registry_bearer_token", "", secret(&a.Token.Value), "In place of a user and password."},
		{"schema_registry_bearer_token_file", "", secretFile(&a.Token.File), fromFile},
		{"schema_registry_tls_ca_cert", "", pemSource(&a.TLS.CA), "The authorities to trust in place of the system's."},
		{"schema_registry_tls_client_cert", "", pemSource(&a.TLS.Cert), "The client certificate, for mutual TLS."},
		{"schema_registry_tls_client_key", "", pemSource(&a.TLS.Key), "Its private key."},
		{"schema_registry_tls_client_key_password", "", secret(&a.TLS.KeyPassword.Value), "For an encrypted key."},
		{"schema_registry_tls_client_key_password_file", "", secretFile(&a.TLS.KeyPassword.File), fromFile},
	}
}

func parseRegistryURLs(list string) ([]string, error) {
	if len(splitList(list)) == 0 {
		return nil, errors.New("it has no URL")
	}
	return listOf(parseRegistryURL)(list)
}

func parseRegistryURL(text string) (string, error) {
	if strings.Contains(text, "@") {
		return "", errors.New("credentials do not go in a URL; use schema_registry_http_user and " +
			"schema_registry_http_passwd")
	}
	u, err := url.Parse(text)
	if err == nil && u.Port() != "" {
		_, err = strconv.ParseUint(u.Port(), 10, 16)
	}
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		strings.ContainsAny(text, "?# \t\n") {
		return "", errors.New("want a URL such as https://registry:8081, with no query, and commas between several")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

func parseSubject(text string) (string, error) {
	rest := strings.NewReplacer(registry.TopicPlaceholder, "x", recordNamePlaceholder, "x").Replace(text)
	if strings.ContainsAny(rest, "{}") {
		return "", errors.New("the only placeholders are {topic} and {record_name}")
	}
	if rest == "." || rest == ".." {
		return "", errors.New("a URL cannot name such a subject")
	}
	return text, nil
}

func parseVersion(text string) (int, bool) {
	if strings.EqualFold(text, "latest") || text == "-1" {
		return registry.Latest, true
	}
	number, err := strconv.ParseInt(text, 10, 32)
	return int(number), err == nil && number > 0
}

// noSchemasYet stands in for a registry, so that a formatter that was given none writes no value with a wrong schema.
type noSchemasYet struct{}

func (noSchemasYet) SchemaFor(string) (format.TopicSchema, bool) { return format.TopicSchema{}, false }

// resolveSchemas comes last, since it reads the topics and the buffer's settings.
func (r resolver) resolveSchemas() {
	if r.rejected["format"] || r.Format.Kind.Language == nil || !r.Enabled ||
		r.section.NoRouting && !r.section.WithSchemas {
		return
	}
	s := &r.Schemas
	s.Language, s.Message = r.Format.Kind.Language, strings.TrimPrefix(s.Message, ".")
	if !r.Format.Kind.Reads("protobuf_message") {
		s.Message = ""
	}
	if on, ok := ParseBool(r.Format.Schema.ExtraField); ok && !on {
		r.Format.Schema.ExtraField = ""
	}
	r.compileLocalSchema()
	r.resolveSubject()
	r.resolveRegistryAccess()
	if !r.section.NoRouting {
		r.requireDeadLetters()
	}

	k := &r.Kafka
	s.Access.Timeout, s.BackoffInit, s.BackoffMax = k.DialTimeout, k.BackoffInit, max(k.BackoffMax, k.BackoffInit)
	s.Patience, s.CacheDir, s.MaxTopics = r.FlushTimeout, r.Buffer.Dir, r.Format.MaxTopics
	s.FallbackTopic, s.TopicWait, s.FixedTopics = k.FallbackTopic, k.TopicWait, r.withSchemas(k.FixedTopics)
	s.AnyTopic = k.AutoCreateTopics && !r.limitTopicCreation
	r.Format.Schema.Source = noSchemasYet{}
	if !s.NeedsRegistry() {
		r.Format.Schema.Source = s.Offline()
	}
}

// withSchemas returns those of topics whose values have a schema. Dead letters are JSON.
func (s *Settings) withSchemas(topics []string) []string {
	return slices.DeleteFunc(slices.Clone(topics), func(topic string) bool {
		return topic == "" || topic == s.Kafka.DeadLetterTopic && topic != s.Kafka.FallbackTopic
	})
}

// SchemaTopics lists the KnownTopics whose values have a schema.
func (s *Settings) SchemaTopics() []string { return s.withSchemas(s.KnownTopics()) }

func (r resolver) resolveSubject() {
	s, hasLocal := &r.Schemas, r.given("schema_file", "schema_str")
	recordName := s.Offline().Schema.Name
	if !hasLocal && s.Message != "" && s.Message != recordName {
		recordName = s.Message
		if !r.given("schema_registry_url") {
			r.reject("protobuf_message", "there is no schema to find it in; set schema_file or schema_registry_url")
		}
	}
	s.Subject = strings.ReplaceAll(s.Subject, recordNamePlaceholder, recordName)
	switch key := r.firstGiven("schema_registry_subject", "schema_registry_version"); {
	case key == "" || !r.given("schema_registry_url"):
	case r.given("schema_id"):
		r.warn(key, "it has no effect with schema_id")
	case hasLocal && s.Version != registry.Latest:
		r.warn("schema_registry_version", "it has no effect with a local schema, which is looked up by its text")
	}
	if r.given("schema_id") && !hasLocal && !r.given("schema_registry_url") {
		r.warn("schema_id", "with no schema and no schema_registry_url, it must be the id of our own log schema")
	}
}

func (r resolver) resolveRegistryAccess() {
	const user, password = "schema_registry_http_user", "schema_registry_http_passwd"
	const token, cert = "schema_registry_bearer_token", "schema_registry_tls_client_cert"
	const key = "schema_registry_tls_client_key"
	if !r.given("schema_registry_url") {
		r.warnOfRegistryKeys()
		return
	}
	hasUser, hasPassword, hasToken := r.oneForm(user), r.oneForm(password), r.oneForm(token)
	switch {
	case hasPassword && !hasUser:
		r.reject(user, "required by "+password+" (an environment variable that is empty counts as unset)")
	case hasUser && hasToken:
		r.reject(token, "set either this or "+user)
	}
	if r.given(cert) != r.given(key) {
		r.reject(r.firstGiven(cert, key), "set both "+cert+" and "+key+", or neither")
	}
	if r.oneForm(key+"_password") && !r.given(key) {
		r.reject(key+"_password", "there is no "+key+" for it to open")
	}
	tlsKey := r.firstGiven("schema_registry_tls_ca_cert", cert)
	for _, text := range r.Schemas.Access.URLs {
		u, _ := url.Parse(text) // It has been parsed before.
		ip, _ := netip.ParseAddr(u.Hostname())
		switch {
		case u.Scheme == "https":
		case (hasUser || hasToken) && !ip.IsLoopback() && u.Hostname() != "localhost":
			r.reject("schema_registry_url", text+" would send the credentials unencrypted; use https")
		case tlsKey != "":
			r.warn(tlsKey, "it has no effect on "+text+", which is not https")
		}
	}
	if !r.section.NoConnection {
		r.addProblems(r.Schemas.Access.Check())
	}
}

// warnOfRegistryKeys is for a section with no schema_registry_url.
func (r resolver) warnOfRegistryKeys() {
	for _, s := range forListing().schemaSettings() {
		if strings.HasPrefix(s.key, "schema_regist") && r.given(s.key) {
			r.warn(s.key, "it has no effect without schema_registry_url")
			return
		}
	}
}

// requireDeadLetters is for a schema that is known to be the user's. A subject's is known only once it is looked up.
func (r resolver) requireDeadLetters() {
	s := &r.Schemas
	s.LosesDeadLetters = r.Kafka.DeadLetterTopic == "" && r.Buffer.Dir == ""
	s.AcceptsLoss = r.given("topics")
	if !s.LosesDeadLetters || s.Local == nil || s.Local.IsLogRecord || r.section.NoConnection {
		return
	}
	const problem = "a record that does not fit the schema would be lost; set dead_letter_topic or buffer_dir"
	if key := r.firstGiven("schema_file", "schema_str"); s.AcceptsLoss {
		r.warn(key, problem)
	} else {
		r.reject(key, problem)
	}
}
