// An output's worker threads. Each has an event loop of its own.
#include "host.h"

static __thread bool stopping;

// A task without a chunk asks the worker to stop.
static void receive(struct task *task) {
    if (task->chunk == NULL) {
        stopping = true;
        free(task);
    } else {
        flush_start(task);
    }
}

// As in Fluent Bit, a worker that is asked to stop waits without limit for the flushes that are asleep.
static void *work(void *argument) {
    struct worker *worker = argument;
    log_register_thread();
    loop_create();
    loop_add(&worker->tasks.event);
    while (!stopping || flush_count() > 0) {
        loop_run_once(-1);
    }
    channel_close(&worker->tasks);
    loop_destroy();
    return NULL;
}

void workers_start(struct output *output) {
    while (output->worker_count < output->workers_wanted && output->worker_count < MAX_WORKERS) {
        struct worker *worker = &output->workers[output->worker_count++];
        channel_init(&worker->tasks, receive);
        pthread_create(&worker->thread, NULL, work, worker);
    }
}

int flb_output_enable_multi_threading(struct output *output, struct config *config) {
    fprintf(stderr, "[ host] the plugin started %d workers\n", output->workers_wanted);
    workers_start(output);
    return 0;
}

void workers_stop(struct output *output) {
    for (int i = 0; i < output->worker_count; i++) {
        channel_send(&output->workers[i].tasks, calloc(1, sizeof(struct task)));
        pthread_join(output->workers[i].thread, NULL);
    }
}
