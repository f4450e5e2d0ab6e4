// The functions of cmetrics that the plugin calls. Each sample is printed as Fluent Bit's Prometheus page would have it
// after cmt_cat has copied it, with the faults of the version that the host poses as.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "version.h"

struct bounds {
    size_t count;
    double at_most[32];
};

struct family {
    char *name, *labels[8];
    struct bounds *bounds;
};

void *flb_output_get_cmt_instance(void *output) { return posing ? output : NULL; }

void *cmt_counter_create(void *context, char *ns, char *subsystem, char *name, char *help, int count, char **labels) {
    struct family *family = calloc(1, sizeof *family);
    if (asprintf(&family->name, "%s_%s_%s", ns, subsystem, name) < 0) {
        abort();
    }
    for (int i = 0; i < count; i++) {
        family->labels[i] = strdup(labels[i]);
    }
    return family;
}

void *cmt_gauge_create(void *context, char *ns, char *subsystem, char *name, char *help, int count, char **labels) {
    return cmt_counter_create(context, ns, subsystem, name, help, count, labels);
}

int cmt_counter_set(struct family *family, uint64_t now, double value, int count, char **values) {
    char labels[1024] = "";
    for (int i = 0; i < count; i++) {
        size_t used = strlen(labels);
        snprintf(labels + used, sizeof labels - used, "%s%s=\"%s\"", i == 0 ? "" : ",", family->labels[i], values[i]);
    }
    fprintf(stderr, "%s{%s} %.17g\n", family->name, labels, value);
    return 0;
}

int cmt_gauge_set(struct family *family, uint64_t now, double value, int count, char **values) {
    return cmt_counter_set(family, now, value, count, values);
}

void *cmt_histogram_buckets_create_size(double *at_most, size_t count) {
    struct bounds *bounds = calloc(1, sizeof *bounds);
    bounds->count = count;
    memcpy(bounds->at_most, at_most, count * sizeof *at_most);
    return bounds;
}

void *cmt_histogram_create(void *context, char *ns, char *subsystem, char *name, char *help, struct bounds *bounds,
                           int count, char **labels) {
    struct family *family = cmt_counter_create(context, ns, subsystem, name, help, count, labels);
    family->bounds = bounds;
    fprintf(stderr, "# TYPE %s histogram\n", family->name);
    return family;
}

int cmt_histogram_set_default(struct family *family, uint64_t now, uint64_t *buckets, double sum, uint64_t total,
                              int count, char **values) {
    struct bounds *bounds = family->bounds;
    if (version <= 30001 && total > bounds->count + 1) {
        fprintf(stderr, "[ host] cmt_cat copies one bucket for each observation, and overruns the heap\n");
        abort();
    }
    bool copies_last_bucket = version >= 40202 || (version >= 40006 && version <= 40009);
    const char *name = family->name, *label = family->labels[0], *value = values[0];
    for (size_t i = 0; i < bounds->count; i++) {
        char bound[32];
        snprintf(bound, sizeof bound, "%g", bounds->at_most[i]);
        const char *fraction = strchr(bound, '.') == NULL ? ".0" : "";
        fprintf(stderr, "%s_bucket{le=\"%s%s\",%s=\"%s\"} %lu\n", name, bound, fraction, label, value, buckets[i]);
    }
    uint64_t last = copies_last_bucket ? buckets[bounds->count] : 0;
    fprintf(stderr, "%s_bucket{le=\"+Inf\",%s=\"%s\"} %lu\n", name, label, value, last);
    fprintf(stderr, "%s_sum{%s=\"%s\"} %.17g\n", name, label, value, sum);
    fprintf(stderr, "%s_count{%s=\"%s\"} %lu\n", name, label, value, total);
    return 0;
}
