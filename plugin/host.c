// Registration, logging and the other calls into the host.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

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

// Fluent Bit exports no function that tells its version, but its NATS output greets servers with it.
static int search_for_version(struct dl_phdr_info *object, size_t size, void *found) {
    static const char greeting[] = "\"name\":\"fluent-bit\",\"lang\":\"c\",\"version\":\"";
    (void)size;
    for (int i = object->dlpi_phnum - 1; i >= 0; i--) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R) {
            continue;
        }
        const char *at = memmem((void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz, greeting, sizeof greeting - 1);
        int major, minor, patch;
        if (at != NULL && sscanf(at + sizeof greeting - 1, "%d.%d.%d", &major, &minor, &patch) == 3) {
            *(int *)found = major * 10000 + minor * 100 + patch;
            break;
        }
    }
    return 1; // only the first object, the executable
}

// Returns 50101 for 5.1.1, or 0 if the version is unknown.
int host_version(void) {
    int version = 0;
    dl_iterate_phdr(search_for_version, &version);
    return version;
}

// Writes only the fields that every host has, which fluent-bit-go's own registration does not.
void host_register(void *definition, char *name, char *description) {
    struct definition *d = definition;
    d->type = PROXY_OUTPUT;
    d->proxy = PROXY_GOLANG;
    d->flags = 0; // no TLS flag: `tls on` must stay an error, since the plugin cannot see it
    d->name = name;
    d->description = description;
}

void *host_key_list_new(size_t count) { return calloc(count + 1, sizeof(struct key)); }

void host_key_list_set(void *list, size_t index, char *name, char *description) {
    ((struct key *)list)[index] = (struct key){.name = name, .description = description};
}

void host_register_keys(void *definition, void *list) { ((struct definition *)definition)->keys = list; }

// The calling thread's slot for its host "worker", through which log lines reach Log_File.
static void **log_worker_slot(void) { return dlsym(RTLD_DEFAULT, "flb_worker_ctx"); }

struct host_output host_output_of(struct host_init *init) {
    struct host_output output = {init->api, init->instance, NULL, NULL};
    void *(*get_worker)(void) = dlsym(RTLD_DEFAULT, "flb_worker_get");
    void **slot = log_worker_slot();
    // In some builds the symbol is a pthread key instead, and then it does not match.
    if (get_worker != NULL && slot != NULL && memcmp(slot, &(void *){get_worker()}, sizeof(int)) == 0) {
        output.log_worker = get_worker();
    }
    return output;
}

const char *host_output_name(struct host_output output) {
    const char *(*name)(void *) = dlsym(RTLD_DEFAULT, "flb_output_name");
    return name == NULL ? NULL : name(output.instance);
}

bool host_set_property(void *instance, const char *key, const char *value) {
    int (*set)(void *, const char *, const char *) = dlsym(RTLD_DEFAULT, "flb_output_set_property");
    return set != NULL && set(instance, key, value) == 0;
}

bool host_lift_retry_limit(struct host_output output) { return host_set_property(output.instance, "retry_limit", "no_limits"); }

bool host_logs_at(struct host_output output, int level) { return output.api->output_log_check(output.instance, level) != 0; }

// Go's threads have no worker, so they borrow the engine's for the length of the call.
void host_log(struct host_output output, int level, const char *text) {
    void **slot = output.log_worker == NULL ? NULL : log_worker_slot();
    bool borrowed = slot != NULL && *slot == NULL;
    if (borrowed) {
        *slot = output.log_worker;
    }
    output.api->log_print(level, NULL, 0, "%.3800s", text);
    if (borrowed) {
        *slot = NULL;
    }
}

uintptr_t host_thread(void) { return (uintptr_t)pthread_self(); }
