// Runs one configuration from its start to its shutdown.
#include "host.h"

enum { TICK_MS = 10, METRICS_INTERVAL_MS = 200 };

// It is like struct flb_lib_ctx.
static __thread struct {
    int status;
    void *event_loop, *event_channel;
    struct config *config;
} library;

void *flb_context_get(void) { return &library; }

static bool start_outputs(struct config *config) {
    for (int i = 0; i < config->output_count; i++) {
        if (!plugin_init(config->outputs[i])) {
            return false;
        }
        workers_start(config->outputs[i]);
    }
    for (int i = 0; i < config->output_count; i++) {
        plugin_pre_run();
    }
    return true;
}

static void run_until_input_ends(struct config *config) {
    long interval_ms = 1000 * section_number(&config->service, "flush", 0.01);
    long flush_at = now_ms() + interval_ms, metrics_at = 0;
    input_start(config);
    while (config->is_ingestion_active) {
        loop_run_once(TICK_MS);
        tasks_dispatch_retries();
        if (now_ms() >= flush_at) {
            tasks_dispatch_chunks(config);
            flush_at = now_ms() + interval_ms;
        }
        if (now_ms() >= metrics_at) {
            metrics_write_page(config);
            metrics_at = now_ms() + METRICS_INTERVAL_MS;
        }
    }
    input_stop();
}

// Every chunk is flushed once, even if Grace is 0.
static void run_until_grace_ends(struct config *config) {
    long ends_at = now_ms() + 1000 * section_number(&config->service, "grace", 1);
    config->is_shutting_down = 1;
    tasks_dispatch_chunks(config);
    while (channel_receive(&config->flushes)) {
    }
    while (tasks_remain() && now_ms() < ends_at) {
        loop_run_once(TICK_MS);
        tasks_dispatch_retries();
    }
}

// As in Fluent Bit, no result is taken from here on, and a flush that is asleep on this thread is never resumed.
static void stop_outputs(struct config *config) {
    __atomic_store_n(&config->is_running, 0, __ATOMIC_RELAXED);
    fprintf(stderr, "[ host] service has stopped\n");
    for (int i = 0; i < config->output_count; i++) {
        workers_stop(config->outputs[i]);
        plugin_exit(config->outputs[i]);
    }
}

void *engine_run(void *argument) {
    struct config *config = library.config = argument;
    log_register_thread();
    loop_create();
    channel_init(&config->flushes, flush_start);
    channel_init(&config->results, tasks_take_result);
    loop_add(&config->flushes.event);
    loop_add(&config->results.event);

    config->failed = !start_outputs(config);
    if (!config->failed) {
        fprintf(stderr, "[ host] started\n");
        run_until_input_ends(config);
        run_until_grace_ends(config);
    }
    stop_outputs(config);

    const char *storage = section_get(&config->service, "storage.type");
    tasks_end(storage != NULL && strcmp(storage, "filesystem") == 0);
    metrics_clear();
    channel_close(&config->flushes);
    channel_close(&config->results);
    loop_destroy();
    return NULL;
}
