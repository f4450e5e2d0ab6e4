// The functions of cmetrics that the plugin calls, and the Prometheus page, which goes to a file. The page is as Fluent
// Bit's would be after cmt_cat has copied it, with the faults of the version that the host poses as.
#include <limits.h>

#include "host.h"

enum { MAX_BOUNDS = 32, MAX_LABELS = 8, MAX_LINE = 2048 };

struct bounds {
    size_t count;
    double at_most[MAX_BOUNDS];
};

struct family {
    char name[256], *labels[MAX_LABELS];
    struct bounds *bounds;
};

// A line of the page is a series and its value, or a comment.
struct line {
    char *key, value[32];
    struct line *next;
};

const char *metrics_path;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct line *lines;

static void set_line(const char *key, const char *value) {
    pthread_mutex_lock(&lock);
    struct line **link = &lines;
    while (*link != NULL && strcmp((*link)->key, key) != 0) {
        link = &(*link)->next;
    }
    if (*link == NULL) {
        *link = calloc(1, sizeof **link);
        (*link)->key = strdup(key);
    }
    snprintf((*link)->value, sizeof (*link)->value, "%s", value);
    pthread_mutex_unlock(&lock);
}

// The bound is null except for a histogram's bucket.
static void set_series(struct family *family, const char *suffix, const char *bound, int count, char **values,
                       double value) {
    char key[MAX_LINE], number[32];
    FILE *text = fmemopen(key, sizeof key, "w");
    fprintf(text, "%s%s{", family->name, suffix);
    if (bound != NULL) {
        fprintf(text, "le=\"%s\",", bound);
    }
    for (int i = 0; i < count; i++) {
        fprintf(text, "%s=\"%s\"%s", family->labels[i], values[i], i + 1 < count ? "," : "}");
    }
    fclose(text);
    snprintf(number, sizeof number, "%.17g", value);
    set_line(key, number);
}

void metrics_write_page(struct config *config) {
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.new", metrics_path);
    FILE *page = fopen(draft, "w");
    if (page == NULL) {
        return; // The test has ended and removed its directory.
    }
    for (int i = 0; i < config->output_count; i++) {
        struct output *output = config->outputs[i];
        fprintf(page, "fluentbit_output_proc_bytes_total{name=\"%s\"} %ld\n", output->name, output->safe_bytes);
        fprintf(page, "fluentbit_output_retries_total{name=\"%s\"} %ld\n", output->name, output->retries);
    }
    pthread_mutex_lock(&lock);
    for (struct line *line = lines; line != NULL; line = line->next) {
        fprintf(page, "%s %s\n", line->key, line->value);
    }
    pthread_mutex_unlock(&lock);
    fclose(page);
    rename(draft, metrics_path);
}

// Call it when every output has exited.
void metrics_clear(void) {
    while (lines != NULL) {
        struct line *line = lines;
        lines = line->next;
        free(line->key);
        free(line);
    }
}

void *cmt_counter_create(void *context, char *ns, char *subsystem, char *name, char *help, int count, char **labels) {
    struct family *family = calloc(1, sizeof *family);
    snprintf(family->name, sizeof family->name, "%s_%s_%s", ns, subsystem, name);
    for (int i = 0; i < count; i++) {
        family->labels[i] = strdup(labels[i]);
    }
    return family;
}

void *cmt_gauge_create(void *context, char *ns, char *subsystem, char *name, char *help, int count, char **labels) {
    return cmt_counter_create(context, ns, subsystem, name, help, count, labels);
}

int cmt_counter_set(struct family *family, uint64_t now, double value, int count, char **values) {
    set_series(family, "", NULL, count, values, value);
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
    char comment[MAX_LINE];
    snprintf(comment, sizeof comment, "# TYPE %s", family->name);
    set_line(comment, "histogram");
    return family;
}

int cmt_histogram_set_default(struct family *family, uint64_t now, uint64_t *buckets, double sum, uint64_t total,
                              int count, char **values) {
    struct bounds *bounds = family->bounds;
    if (version <= 30001 && total > bounds->count + 1) {
        fprintf(stderr, "[ host] cmt_cat copies one bucket for each observation, and overruns the heap\n");
        abort();
    }
    for (size_t i = 0; i < bounds->count; i++) {
        char bound[32];
        bool whole = bounds->at_most[i] == (long)bounds->at_most[i];
        snprintf(bound, sizeof bound, whole ? "%.1f" : "%g", bounds->at_most[i]);
        set_series(family, "_bucket", bound, count, values, buckets[i]);
    }
    bool copies_last_bucket = version >= 40202 || (version >= 40006 && version <= 40009);
    set_series(family, "_bucket", "+Inf", count, values, copies_last_bucket ? buckets[bounds->count] : 0);
    set_series(family, "_sum", NULL, count, values, sum);
    set_series(family, "_count", NULL, count, values, total);
    return 0;
}
