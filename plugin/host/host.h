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

// Points a function pointer at the host's function of this name, and reports whether there is one.
#define FIND(function, name) (((function) = dlsym(RTLD_DEFAULT, name)) != NULL)

enum { HOST_ERROR = 0, HOST_OK = 1, HOST_RETRY = 2 };

// struct flb_api.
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

// The part of Init's argument that stays valid until the output exits.
struct host_output {
    struct host_api *api;
    void *instance;
    void *log_worker; // It is null if Go's threads cannot reach Log_File.
};

// struct mk_event.
struct event {
    int fd, type;
    uint32_t mask;
    uint8_t status;
    void *data;
    int (*handler)(void *event);
    void *host_private[8];
};

// One call of FLBPluginFlushCtx.
struct flush {
    uintptr_t context;
    void *data;
    size_t size;
    char *tag;
    struct flush *next_in_group;

    int result;
    uintptr_t result_handle; // If it is not 0, kafkaGoResult turns it into the result.
    bool woken_by_go;        // Go has no result yet. It will set one from any thread, and then call sleep_wake.

    // These belong to sleep.c.
    struct wake_queue *wake_queue; // It is null if the flush cannot sleep.
    struct flush *next_woken;
    void *coroutine;
    struct contexts *contexts;
    bool resumed;
};

// version.c
int host_version(void);

// register.c
void host_register(void *definition, char *name, char *description);
void host_register_event_types(void *definition);
void *host_key_list_new(size_t count);
void host_key_list_set(void *list, size_t index, char *name, char *description, bool repeats);
void host_register_keys(void *definition, void *list);

// properties.c
struct host_properties {
    void *list, *at; // The list is null if it cannot be found.
    const char *key, *value;
};
struct host_properties properties_of(struct host_output output);
bool properties_next(struct host_properties *properties);

// instance.c
struct host_output host_output_of(struct host_init *init);
const char *host_output_name(struct host_output output);
bool host_can_set_properties(void);
bool host_set_property(struct host_output output, const char *key, const char *value);
bool host_lift_retry_limit(struct host_output output);
bool host_logs_at(struct host_output output, int level);
void host_log(struct host_output output, int level, const char *text);

// engine.c
void *engine_config(struct host_output output);
void engine_note_thread(void);
bool engine_is_this_thread(void);
bool engine_watch(struct host_output output);
bool engine_has_stopped(void);
bool engine_limit_grace(int seconds);

// timers.c
void timers_restore_slack(void);

// workers.c
bool workers_find_functions(void);
int workers_hold_back(struct host_output output);
void workers_start(struct host_output output, int count);

// signals.c
void signals_save(void);
void signals_restore(void);

// metrics.c
bool metrics_find_functions(void);
void *metrics_context(struct host_output output);
void *metrics_family(void *context, bool gauge, char *name, char *help, int count, char **labels);
void metrics_set(void *family, bool gauge, uint64_t now, double value, int count, char **labels);
void *metrics_histogram(void *context, char *name, char *help, double *bounds, size_t count, char **label);
void metrics_set_histogram(void *family, uint64_t now, uint64_t *buckets, double sum, uint64_t count, char **label);

// events.c
bool events_find_functions(void);
bool event_add(struct event *event, int fd, int (*handler)(void *event));
void event_remove(struct event *event);

// sleep.c
bool sleep_enable(void);
bool sleep_prepare(struct flush *flush);
void sleep_cancel(struct flush *flush);
void sleep_until_woken(struct flush *flush);
void sleep_wake(struct flush *flush);
struct flush *sleep_take_woken(void);

// group.c
void group_enable(void);
bool group_join(struct flush *flush);
void group_begin(void);

// flush.c
int flush_chunk(uintptr_t context, void *data, size_t size, char *tag);
void flush_abandon_woken(void);

#endif
