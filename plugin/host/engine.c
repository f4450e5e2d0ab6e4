// Knows the engine's thread, and sees when the engine has stopped.
//
// Once Grace has ended the engine takes no more results, but it waits without limit for its workers to flush what they
// were given. It tells a plugin nothing of this, so its own flag is read. Only one engine runs at a time.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <string.h>
#include <strings.h>

#include "host.h"

// struct flb_lib_ctx.
struct library {
    int status;
    void *event_loop, *event_channel, *config;
};

// The start of struct flb_config.
struct config {
    char channel_event[72];
    int support_mode, is_ingestion_active, is_shutting_down, is_running;
};

static __thread bool is_engine_thread;
static const int *is_running; // It is null if the engine's state cannot be read.

void engine_note_thread(void) { is_engine_thread = true; }

bool engine_is_this_thread(void) { return is_engine_thread; }

// Returns the engine's configuration if the instance points to it too, and otherwise null.
void *engine_config(struct host_output output) {
    struct library *(*get_library)(void) = dlsym(RTLD_DEFAULT, "flb_context_get");
    struct library *library = get_library == NULL ? NULL : get_library();
    if (library == NULL) {
        return NULL;
    }
    size_t size = malloc_usable_size(output.instance);
    return memmem(output.instance, size, &library->config, sizeof(void *)) == NULL ? NULL : library->config;
}

// Finds the flag of the engine that is starting. It fails unless the engine's state reads as it must during start-up.
bool engine_watch(struct host_output output) {
    struct config *config = engine_config(output);
    bool plausible = config != NULL && malloc_usable_size(config) >= sizeof *config &&
                     config->is_ingestion_active == 1 && config->is_shutting_down == 0 && config->is_running == 1;
    is_running = plausible ? &config->is_running : NULL;
    return plausible;
}

// Call it only from a flush or an exit, since the flag is freed after the last exit.
bool engine_has_stopped(void) { return is_running != NULL && __atomic_load_n(is_running, __ATOMIC_RELAXED) == 0; }

// struct flb_service_config, which says where in the configuration each key of the service section is kept.
struct service_key {
    const char *name;
    int type;
    size_t offset;
};

// A reload sets Grace to -1, for no limit, before it registers the plugin again. This replaces that value and no other.
bool engine_limit_grace(int seconds) {
    const struct service_key *key = dlsym(RTLD_DEFAULT, "service_configs");
    while (key != NULL && key->name != NULL && strcasecmp(key->name, "Grace") != 0) {
        key++;
    }
    if (is_running == NULL || key == NULL || key->name == NULL) {
        return false;
    }
    char *config = (char *)is_running - offsetof(struct config, is_running);
    int unlimited = -1;
    return __atomic_compare_exchange_n((int *)(config + key->offset), &unlimited, seconds, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
}
