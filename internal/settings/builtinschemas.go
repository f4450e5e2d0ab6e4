package settings

import "strings"

const framingKey = "schema_registry_framing"

// builtinSchemaKeys maps the built-in output's second spellings to its first, which are ours too.
var builtinSchemaKeys = []struct{ key, ours string }{
	{"schema.registry.url", "schema_registry_url"},
	{"schema.registry.subject", "schema_registry_subject"},
	{"schema.registry.version", "schema_registry_version"},
	{"schema.registry.http.user", "schema_registry_http_user"},
	{"schema.registry.http.password", "schema_registry_http_passwd"},
	{"schema.registry.bearer.token", "schema_registry_bearer_token"},
	{"serializer.framing", framingKey},
}

// builtinSchemaKeyNames lists the built-in output's schema keys that are not among our settings.
func builtinSchemaKeyNames() []string {
	names := []string{framingKey}
	for _, k := range builtinSchemaKeys {
		names = append(names, k.key)
	}
	return names
}

// translateSchemaSpellings is for any section, since a second spelling means nothing else.
func (t translator) translateSchemaSpellings() {
	t.read(framingKey, false)
	for _, k := range builtinSchemaKeys {
		isSecret := strings.Contains(k.key, ".http.") || strings.Contains(k.key, ".bearer.")
		if value := t.read(k.key, isSecret); value != "" {
			t.translate(k.key, k.ours, value)
		}
	}
	if t.given(framingKey) && !strings.EqualFold(t.values[framingKey], "cp1") {
		t.reject(framingKey, "want cp1, which is Confluent's framing")
	}
}

// translateSchema follows the built-in output where its keys compete. A section that names no schema could not start
// there, so it gets our defaults.
func (t translator) translateSchema() {
	if t.values["schema_id"] == "0" {
		delete(t.values, "schema_id")
	}
	t.format.Schema.BareRecord = t.given("schema_str", "schema_file", "schema_id", "schema_registry_subject")
	if !t.given("schema_registry_url") {
		return
	}
	ignore := func(key, because string) {
		if t.given(key) {
			t.warn(key, "it is ignored, as the built-in output ignores it, because "+t.name(because)+" is set")
			delete(t.values, key)
		}
	}
	if t.given("schema_registry_http_user") {
		ignore("schema_registry_bearer_token", "schema_registry_http_user")
	}
	isSettled := t.given("schema_str") && t.given("schema_id")
	if t.given("schema_registry_subject") && !isSettled && !t.given("schema_register", "schema_file") {
		ignore("schema_str", "schema_registry_subject")
		ignore("schema_id", "schema_registry_subject")
		t.assume("schema_register", "off")
	}
}
