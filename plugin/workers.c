// Fluent Bit starts a Go output's `workers` twice, in flb_proxy_output_cb_init and again in
// flb_output_init_all, and stops only the second set. The first keeps its descriptors, and
// after a reload its timers read the freed instance and crash the process.
//
// So Init sets the count to 0, which makes both attempts do nothing, and the one set is started
// from FLBPluginOutputPreRun, which the host calls next.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

#include "host.h"

// struct flb_lib_ctx.
struct library {
    int status;
    void *event_loop, *event_channel, *config;
};

static bool set_workers(void *instance, int count) {
    char text[16];
    snprintf(text, sizeof text, "%d", count);
    return host_set_property(instance, "workers", text);
}

// The engine's configuration, if the instance points to it too.
static void *config_of(void *instance) {
    struct library *(*get_library)(void) = dlsym(RTLD_DEFAULT, "flb_context_get");
    struct library *library = get_library == NULL ? NULL : get_library();
    if (library == NULL || memmem(instance, malloc_usable_size(instance), &library->config, sizeof(void *)) == NULL) {
        return NULL;
    }
    return library->config;
}

// The start of struct flb_config.
struct config {
    char channel_event[72];
    int support_mode, is_ingestion_active, is_shutting_down, is_running;
};

// Returns null unless the engine's state reads as it must during start-up.
const int *host_running_flag(struct host_output output) {
    struct config *config = config_of(output.instance);
    bool plausible = config != NULL && malloc_usable_size(config) >= sizeof *config &&
                     config->is_ingestion_active == 1 && config->is_shutting_down == 0 && config->is_running == 1;
    return plausible ? &config->is_running : NULL;
}

// Once Grace has ended, the engine stops, and then waits without limit for its workers to flush what they were given.
bool host_has_stopped(struct host_output output) {
    return output.running != NULL && __atomic_load_n(output.running, __ATOMIC_RELAXED) == 0;
}

// Returns how many workers were configured and are now held back.
int workers_hold_back(struct host_output output) {
    if (dlsym(RTLD_DEFAULT, "flb_output_enable_multi_threading") == NULL || config_of(output.instance) == NULL) {
        return 0;
    }
    // The count has a setter but no getter: it is the one int that setting it to 0 changes.
    size_t ints = malloc_usable_size(output.instance) / sizeof(int);
    int *now = output.instance, *before = malloc(ints * sizeof(int)), count = 0;
    if (before != NULL) {
        memcpy(before, now, ints * sizeof(int));
        set_workers(output.instance, 0);
        for (size_t i = 0; i < ints; i++) {
            count = now[i] != before[i] ? before[i] : count;
        }
    }
    free(before);
    return count;
}

void workers_start(struct host_output output, int count) {
    int (*start)(void *instance, void *config) = dlsym(RTLD_DEFAULT, "flb_output_enable_multi_threading");
    // When it cannot start them, the host has freed the instance and expects start-up to end.
    if (set_workers(output.instance, count) && start(output.instance, config_of(output.instance)) != 0) {
        fputs("[error] [output:kafka_go] Fluent Bit could not start the output's workers\n", stderr);
        _Exit(1);
    }
}
