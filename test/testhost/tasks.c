// Holds the chunks, gives each output a task for each, and schedules retries. It runs on the engine's thread.
#include "host.h"

enum { RETRY_MS = 200 };

static struct chunk *chunks, **chunks_tail = &chunks; // They are in the order of their arrival.
static struct task *retries, **retries_tail = &retries;

void tasks_add_chunk(struct chunk *chunk) {
    *chunks_tail = chunk;
    chunks_tail = &chunk->next;
}

static void remove_chunk(struct chunk *chunk) {
    struct chunk **link = &chunks;
    while (*link != chunk) {
        link = &(*link)->next;
    }
    *link = chunk->next;
    if (*link == NULL) {
        chunks_tail = link;
    }
    free(chunk->tag);
    free(chunk->data);
    free(chunk);
}

// Workers take turns, as in Fluent Bit.
static void dispatch(struct task *task) {
    struct output *output = task->output;
    if (output->worker_count == 0) {
        channel_send(&output->config->flushes, task);
    } else {
        channel_send(&output->workers[output->next_worker++ % output->worker_count].tasks, task);
    }
}

// Dispatches the chunks that have come since the last flush interval.
void tasks_dispatch_chunks(struct config *config) {
    for (struct chunk *chunk = chunks; chunk != NULL; chunk = chunk->next) {
        if (chunk->unfinished_tasks > 0) {
            continue;
        }
        chunk->unfinished_tasks = config->output_count;
        for (int i = 0; i < config->output_count; i++) {
            struct task *task = malloc(sizeof *task);
            *task = (struct task){.output = config->outputs[i], .chunk = chunk};
            dispatch(task);
        }
    }
}

void tasks_dispatch_retries(void) {
    while (retries != NULL && retries->due_ms <= now_ms()) {
        struct task *task = retries;
        retries = task->next;
        if (retries == NULL) {
            retries_tail = &retries;
        }
        dispatch(task);
    }
}

static void schedule_retry(struct task *task) {
    fprintf(stderr, "[ host] failed to flush chunk, and will retry\n");
    task->retries++;
    task->output->retries++;
    task->due_ms = now_ms() + RETRY_MS;
    task->next = NULL;
    *retries_tail = task;
    retries_tail = &task->next;
}

void tasks_take_result(struct task *task) {
    if (task->result == FLB_RETRY && (task->retries == 0 || task->output->unlimited_retries)) {
        schedule_retry(task);
        return;
    }
    if (task->result == FLB_OK) {
        task->output->safe_bytes += task->chunk->size;
    } else {
        fprintf(stderr, "[ host] chunk cannot be retried\n");
    }
    task->chunk->unfinished_tasks--;
    if (task->chunk->unfinished_tasks == 0) {
        remove_chunk(task->chunk);
    }
    free(task);
}

bool tasks_remain(void) { return chunks != NULL; }

// Forgets the tasks of a configuration that has stopped. Chunks that are kept go to every output of the next one.
void tasks_end(bool keep_chunks) {
    retries = NULL;
    retries_tail = &retries;
    while (!keep_chunks && chunks != NULL) {
        remove_chunk(chunks);
    }
    for (struct chunk *chunk = chunks; chunk != NULL; chunk = chunk->next) {
        chunk->unfinished_tasks = 0;
    }
}
