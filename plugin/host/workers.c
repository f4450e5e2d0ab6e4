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

static int (*start_workers)(void *instance, void *config);

bool workers_find_functions(void) { return FIND(start_workers, "flb_output_enable_multi_threading"); }

static bool set_workers(struct host_output output, int count) {
    char text[16];
    snprintf(text, sizeof text, "%d", count);
    return host_set_property(output, "workers", text);
}

// Returns how many workers were configured and are now held back.
int workers_hold_back(struct host_output output) {
    // The count has a setter but no getter: it is the one int that setting it to 0 changes.
    size_t ints = malloc_usable_size(output.instance) / sizeof(int);
    int *now = output.instance, *before = malloc(ints * sizeof(int)), count = 0;
    if (before != NULL) {
        memcpy(before, now, ints * sizeof(int));
        set_workers(output, 0);
        for (size_t i = 0; i < ints; i++) {
            count = now[i] != before[i] ? before[i] : count;
        }
    }
    free(before);
    return count;
}

void workers_start(struct host_output output, int count) {
    // When it cannot start them, the host has freed the instance and expects start-up to end.
    if (set_workers(output, count) && start_workers(output.instance, engine_config(output)) != 0) {
        fputs("[error] [output:kafka_go] Fluent Bit could not start the output's workers\n", stderr);
        _Exit(1);
    }
}
