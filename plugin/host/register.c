// Tells Fluent Bit the plugin's name, signals and keys.
#include "host.h"

// Hosts allocate 32 bytes of this up to 4.2.2, 40 up to 5.1.0, and all of it from 5.1.1.
struct definition {
    int type, proxy, flags;
    char *name, *description;
    int event_type;
    struct key *keys;
};

// struct flb_config_map. The zero type is a string.
struct key {
    int type;
    char *name, *default_value;
    int flags, set_property;
    uintptr_t offset;
    char *description;
    void *host_private[7];
};

enum { PROXY_OUTPUT = 2, PROXY_GOLANG = 11 };
enum { OUTPUT_LOGS = 1, OUTPUT_METRICS = 2, OUTPUT_TRACES = 4 };

// Writes only the fields that every host has, which fluent-bit-go's own registration does not.
void host_register(void *definition, char *name, char *description) {
    struct definition *d = definition;
    d->type = PROXY_OUTPUT;
    d->proxy = PROXY_GOLANG;
    d->flags = 0; // Without the TLS flag `tls on` is an error, as it must be: the plugin cannot see it.
    d->name = name;
    d->description = description;
}

// It holds for every output of the plugin, whatever its format.
void host_register_event_types(void *definition) {
    ((struct definition *)definition)->event_type = OUTPUT_LOGS | OUTPUT_METRICS | OUTPUT_TRACES;
}

void *host_key_list_new(size_t count) { return calloc(count + 1, sizeof(struct key)); }

void host_key_list_set(void *list, size_t index, char *name, char *description, bool repeats) {
    enum { REPEATS = 1 }; // FLB_CONFIG_MAP_MULT.
    ((struct key *)list)[index] =
        (struct key){.name = name, .flags = repeats ? REPEATS : 0, .description = description};
}

void host_register_keys(void *definition, void *list) { ((struct definition *)definition)->keys = list; }
