// Flushes one task in a coroutine, on the engine's thread or a worker's.
#include <sys/mman.h>

#include "host.h"

static __thread int running_flushes;

// Returns how many of the calling thread's flushes have not ended.
int flush_count(void) { return running_flushes; }

// Up to 3.0.1, another output's retry can unmap a chunk at any time. A key makes that happen on the first try.
static bool unmaps_chunk(struct task *task, const char *moment) {
    const char *wanted = section_get(&task->output->section, "test_host_unmaps_chunk");
    return task->retries == 0 && wanted != NULL && strcmp(wanted, moment) == 0;
}

// The plugin gets a copy of the chunk and tag that is taken away afterwards, since it may keep neither.
static void flush(void *argument) {
    static const char *names[] = {"FLB_ERROR", "FLB_OK", "FLB_RETRY"};
    struct task *task = argument;
    struct chunk *chunk = task->chunk;
    char *tag = strdup(chunk->tag);
    task->mapping = mmap(NULL, chunk->size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(task->mapping, chunk->data, chunk->size);
    if (unmaps_chunk(task, "before_flush")) {
        mprotect(task->mapping, chunk->size, PROT_NONE);
    }

    task->result = plugin_flush(task->output, task->mapping, chunk->size, tag);

    munmap(task->mapping, chunk->size + 1);
    explicit_bzero(tag, strlen(tag));
    free(tag);
    fprintf(stderr, "[ host] %s\n", names[task->result]);
    running_flushes--;
    channel_send(&task->output->config->results, task);
}

void flush_start(struct task *task) {
    running_flushes++;
    bool ended = coroutine_run(flush, task);
    if (!ended && unmaps_chunk(task, "while_asleep")) {
        mprotect(task->mapping, task->chunk->size, PROT_NONE);
    }
}
