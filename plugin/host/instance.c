// The name, properties and log of one output instance.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

#include "host.h"

// Returns the calling thread's slot for its host "worker", through which log lines reach Log_File.
static void **log_worker_slot(void) { return dlsym(RTLD_DEFAULT, "flb_worker_ctx"); }

struct host_output host_output_of(struct host_init *init) {
    struct host_output output = {init->api, init->instance, NULL};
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

bool host_can_set_properties(void) { return dlsym(RTLD_DEFAULT, "flb_output_set_property") != NULL; }

bool host_set_property(struct host_output output, const char *key, const char *value) {
    int (*set)(void *, const char *, const char *) = dlsym(RTLD_DEFAULT, "flb_output_set_property");
    return set != NULL && set(output.instance, key, value) == 0;
}

bool host_lift_retry_limit(struct host_output output) { return host_set_property(output, "retry_limit", "no_limits"); }

bool host_logs_at(struct host_output output, int level) {
    return output.api->output_log_check(output.instance, level) != 0;
}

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
