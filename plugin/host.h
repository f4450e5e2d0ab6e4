// What the plugin knows of Fluent Bit's C side, from 2.2 to 5.1.
//
// Only the entry points and the API table are a promised interface. Everything else is looked up
// by name at run time, and the plugin works without it.
#ifndef KAFKA_GO_HOST_H
#define KAFKA_GO_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

enum { HOST_ERROR = 0, HOST_OK = 1, HOST_RETRY = 2, FLUSH_PENDING = -1 };

// A sleeping flush is woken with this, or else with a handle for kafkaGoVerdict. No handle is 0.
enum { FLUSH_SAFE = 0 };

struct host_api {
    const char *(*output_get_property)(const char *key, void *instance);
    void *input_get_property;
    void *(*output_get_cmt_instance)(void *instance);
    void *input_get_cmt_instance;
    void (*log_print)(int level, const char *file, int line, const char *format, ...);
    void *input_log_check;
    int (*output_log_check)(void *instance, int level);
};

// Init's argument. The host reuses it for the next instance.
struct host_init {
    char *name;
    struct host_api *api;
    void *instance;
    struct { uintptr_t remote_context; } *context;
};

// What outlives Init.
struct host_output {
    struct host_api *api;
    void *instance;
    void *log_worker;
    const int *running; // It is null if the host's state cannot be read.
};

// One call of FLBPluginFlushCtx.
struct flush {
    uintptr_t context;
    void *data;
    size_t size;
    char *tag;
    struct sleeper *sleeper; // It is null if the flush cannot sleep.
    struct flush *next;      // It is the next in the same group.
    bool begun;
    int result;
};

// host.c
int host_version(void);
void host_register(void *definition, char *name, char *description);
void *host_key_list_new(size_t count);
void host_key_list_set(void *list, size_t index, char *name, char *description);
void host_register_keys(void *definition, void *list);
struct host_output host_output_of(struct host_init *init);
const char *host_output_name(struct host_output output);
bool host_set_property(void *instance, const char *key, const char *value);
bool host_lift_retry_limit(struct host_output output);
bool host_logs_at(struct host_output output, int level);
void host_log(struct host_output output, int level, const char *text);
uintptr_t host_thread(void);

// workers.c
int workers_hold_back(struct host_output output);
const int *host_running_flag(struct host_output output);
bool host_has_stopped(struct host_output output);
void workers_start(struct host_output output, int count);

// signals.c
void signals_save(void);
void signals_restore(void);

// metrics.c
void *metrics_context(struct host_output output);
void *metrics_family(void *context, bool gauge, char *name, char *help, int count, char **labels);
void metrics_set(void *family, bool gauge, uint64_t now, double value, int count, char **labels);
void *metrics_histogram(void *context, char *name, char *help, double *bounds, size_t count, char **label);
void metrics_set_histogram(void *family, uint64_t now, uint64_t *buckets, double sum, uint64_t count, char **label);

// sleep.c
void sleep_prepare(bool may_gather);
struct sleeper *sleeper_new(struct flush flush);
int sleeper_flush(struct sleeper *sleeper);
bool sleeper_wake(struct sleeper *sleeper, uintptr_t news);
uintptr_t sleep_abandon(void);

#endif
