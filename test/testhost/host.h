// What the files of the test host share. main.c describes the program.
//
// The functions named flb_, mk_, co_ and cmt_ are not declared here unless the host calls them too. The plugin finds
// them with dlsym, as it does in Fluent Bit.
#pragma once
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FLB_ERROR, FLB_OK, FLB_RETRY };
enum { FLB_OUTPUT_LOGS = 1, FLB_OUTPUT_METRICS = 2, FLB_OUTPUT_TRACES = 4 };
enum { MAX_OUTPUTS = 16, MAX_WORKERS = 16 };

// It starts like struct mk_event.
struct event {
    int fd, type;
    uint32_t mask;
    uint8_t status;
    void *data;
    int (*handler)(struct event *event);
};

struct chunk {
    char *tag, *data;
    uint32_t size;
    int unfinished_tasks;
    struct chunk *next;
};

// A task is one chunk on its way to one output.
struct task {
    struct output *output;
    struct chunk *chunk;
    int retries, result;
    long due_ms;
    char *mapping; // It is the copy of the chunk that the plugin sees.
    struct task *next;
};

// A channel carries tasks from any thread to the event loop of one.
struct channel {
    struct event event;
    pthread_mutex_t lock;
    struct task *first, *last;
    void (*receive)(struct task *task);
};

struct worker {
    pthread_t thread;
    struct channel tasks;
};

// A section is a run of key=value arguments.
struct section {
    char **properties;
    int count;
};

struct link {
    struct link *previous, *next;
};

struct output {
    struct config *config;
    struct section section;
    struct link properties;
    char name[64];
    bool unlimited_retries;
    struct { void *remote; } context;
    struct worker workers[MAX_WORKERS];
    int workers_wanted, worker_count, next_worker;
    long safe_bytes, retries;
};

// One configuration, which starts like struct flb_config. A reload replaces it with another.
struct config {
    char channel_event[72];
    int support_mode, is_ingestion_active, is_shutting_down, is_running;

    struct definition *definition;
    struct section service;
    struct output *outputs[MAX_OUTPUTS];
    int output_count;
    struct channel flushes; // It takes the tasks of outputs without workers.
    struct channel results;
    bool failed;
    struct config *next;
};

// config.c
struct config *config_load(char **arguments);
const char *section_get(const struct section *section, const char *key);
double section_number(const struct section *section, const char *key, double otherwise);

// properties.c
void properties_link(struct output *output);
const char *properties_get(const char *key, struct output *output);

// plugin.c
void plugin_open(const char *path);
struct definition *plugin_register(void);
bool plugin_takes(const struct definition *definition, int event_type);
void plugin_unregister(struct definition *definition);
bool plugin_init(struct output *output);
void plugin_pre_run(void);
int plugin_flush(struct output *output, char *data, size_t size, char *tag);
void plugin_exit(struct output *output);

// engine.c
void *engine_run(void *config);

// input.c
void input_start(struct config *config);
void input_stop(void);

// tasks.c
void tasks_add_chunk(struct chunk *chunk);
void tasks_dispatch_chunks(struct config *config);
void tasks_dispatch_retries(void);
void tasks_take_result(struct task *task);
bool tasks_remain(void);
void tasks_end(bool keep_chunks);

// workers.c
void workers_start(struct output *output);
void workers_stop(struct output *output);

// flush.c
void flush_start(struct task *task);
int flush_count(void);

// coroutine.c
bool coroutine_run(void (*function)(void *), void *argument);
void coroutine_free_ended(void);

// loop.c
long now_ms(void);
void loop_create(void);
void loop_add(struct event *event);
void loop_remove(struct event *event);
void loop_run_once(int timeout_ms);
void loop_destroy(void);

// channel.c
void channel_init(struct channel *channel, void (*receive)(struct task *task));
void channel_send(struct channel *channel, struct task *task);
bool channel_receive(struct channel *channel);
void channel_close(struct channel *channel);

// metrics.c
extern const char *metrics_path;
void metrics_write_page(struct config *config);
void metrics_clear(void);

// signals.c
void signals_install(void);
void signals_replace_fault_handler(void);

// version.c
extern int version; // It is 50101 for 5.1.1.
void version_set(const char *text);

// log.c
void log_register_thread(void);
int log_check(struct output *output, int level);
void log_print(int level, const char *file, int line, const char *format, ...);
