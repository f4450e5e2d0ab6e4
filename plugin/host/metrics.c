// Calls into the host's cmetrics library, whose series appear on Fluent Bit's own endpoint.
#define _GNU_SOURCE
#include <dlfcn.h>

#include "host.h"

// These two hold the function for counters, and then that for gauges.
static void *(*create[2])(void *context, char *ns, char *subsystem, char *name, char *help, int count, char **labels);
static int (*set[2])(void *family, uint64_t now, double value, int count, char **labels);
static void *(*create_buckets)(double *bounds, size_t count);
static void *(*create_histogram)(void *context, char *ns, char *subsystem, char *name, char *help, void *buckets,
                                 int count, char **labels);
static int (*set_histogram)(void *family, uint64_t now, uint64_t *buckets, double sum, uint64_t total,
                            int count, char **labels);

bool metrics_find_functions(void) {
    // A host built without metrics lacks the last of these, and leaves its entry in the API table uninitialised.
    return FIND(create[0], "cmt_counter_create") && FIND(set[0], "cmt_counter_set") &&
           FIND(create[1], "cmt_gauge_create") && FIND(set[1], "cmt_gauge_set") &&
           FIND(create_buckets, "cmt_histogram_buckets_create_size") &&
           FIND(create_histogram, "cmt_histogram_create") && FIND(set_histogram, "cmt_histogram_set_default") &&
           dlsym(RTLD_DEFAULT, "flb_output_get_cmt_instance") != NULL;
}

void *metrics_context(struct host_output output) { return output.api->output_get_cmt_instance(output.instance); }

void *metrics_family(void *context, bool gauge, char *name, char *help, int count, char **labels) {
    return create[gauge](context, "fluentbit", "kafka_go", name, help, count, labels);
}

void metrics_set(void *family, bool gauge, uint64_t now, double value, int count, char **labels) {
    if (family != NULL) {
        set[gauge](family, now, value, count, labels);
    }
}

void *metrics_histogram(void *context, char *name, char *help, double *bounds, size_t count, char **label) {
    void *buckets = create_buckets(bounds, count);
    return buckets == NULL ? NULL : create_histogram(context, "fluentbit", "kafka_go", name, help, buckets, 1, label);
}

void metrics_set_histogram(void *family, uint64_t now, uint64_t *buckets, double sum, uint64_t count, char **label) {
    if (family != NULL) {
        set_histogram(family, now, buckets, sum, count, 1, label);
    }
}
