// Takes one flush from Fluent Bit's call to its result.
#include "_cgo_export.h"

// Frees the flush and returns its result.
static int finish(struct flush *flush, bool engine_listens) {
    int result = flush->result_handle == 0 ? flush->result : kafkaGoResult(flush->result_handle);
    if (result == HOST_OK && !engine_listens) {
        kafkaGoSafeTooLate(flush);
    }
    free(flush);
    return result;
}

int flush_chunk(uintptr_t context, void *data, size_t size, char *tag) {
    // It is on the heap so that waking it never depends on when a stopping host frees the coroutine's stack.
    struct flush *flush = malloc(sizeof *flush);
    if (flush == NULL) {
        return HOST_RETRY;
    }
    *flush = (struct flush){.context = context, .data = data, .size = size, .tag = tag, .result = HOST_RETRY};
    if (!sleep_prepare(flush)) {
        kafkaGoFlush(flush);
    } else if (group_join(flush)) {
        sleep_until_woken(flush);
    } else {
        sleep_cancel(flush);
    }
    return finish(flush, !engine_has_stopped());
}

// Finishes the calling thread's woken flushes without resuming them, since its event loop has ended.
void flush_abandon_woken(void) {
    struct flush *next = sleep_take_woken();
    while (next != NULL) {
        struct flush *flush = next;
        next = flush->next_woken;
        finish(flush, false);
    }
}
