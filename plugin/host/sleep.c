// Lets a flush wait without holding its thread.
//
// Fluent Bit runs each flush as a coroutine, and its own outputs yield while they wait for the network. A Go output
// normally blocks instead, so a thread handles one chunk per round trip or sync: 50 a second at 20 ms. Here a waiting
// flush yields too. Any thread may wake it, and an eventfd in its own thread's event loop then resumes it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "host.h"

// The start of struct flb_coro, after a field that only some builds have.
struct contexts {
    void *caller, *callee;
};

// The flushes that are woken and wait to be resumed. A thread has a queue for as long as it has sleepers.
struct wake_queue {
    struct event event;
    int sleepers;                // It counts the flushes from sleep_prepare until they are resumed or cancelled.
    struct flush *first, **tail; // The lock guards these.
};

static void *(*active_context)(void);
static void (*switch_context)(void *);
static void *(*get_coroutine)(void);
static void (*set_coroutine)(void *);

static bool enabled;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread struct wake_queue *thread_queue;

// Reports whether the host has all that sleeping needs.
bool sleep_enable(void) {
    enabled = FIND(active_context, "co_active") && FIND(switch_context, "co_switch") &&
              FIND(get_coroutine, "flb_coro_get") && FIND(set_coroutine, "flb_coro_set") && events_find_functions();
    return enabled;
}

static void close_queue_if_unused(void) {
    if (thread_queue->sleepers == 0) {
        event_remove(&thread_queue->event);
        free(thread_queue);
        thread_queue = NULL;
    }
}

// Returns the calling thread's woken flushes, linked by next_woken. They no longer count as sleepers.
struct flush *sleep_take_woken(void) {
    struct wake_queue *queue = thread_queue;
    if (queue == NULL) {
        return NULL;
    }
    eventfd_t ignored;
    pthread_mutex_lock(&lock);
    eventfd_read(queue->event.fd, &ignored);
    struct flush *first = queue->first;
    queue->first = NULL;
    queue->tail = &queue->first;
    pthread_mutex_unlock(&lock);

    for (struct flush *flush = first; flush != NULL; flush = flush->next_woken) {
        queue->sleepers--;
    }
    close_queue_if_unused();
    return first;
}

static int resume_woken(void *event) {
    struct flush *next = sleep_take_woken();
    while (next != NULL) {
        struct flush *flush = next;
        next = flush->next_woken; // The flush frees itself once it is resumed.
        flush->resumed = true;
        set_coroutine(flush->coroutine);
        flush->contexts->caller = active_context();
        switch_context(flush->contexts->callee);
    }
    return 0;
}

static struct wake_queue *new_queue(void) {
    struct wake_queue *queue = calloc(1, sizeof *queue);
    if (queue == NULL) {
        return NULL;
    }
    if (!event_add(&queue->event, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), resume_woken)) {
        free(queue);
        return NULL;
    }
    queue->tail = &queue->first;
    return queue;
}

// Returns null unless the coroutine is the one that is running.
static struct contexts *contexts_of(void **coroutine) {
    for (int skipped = 0; coroutine != NULL && skipped < 2; skipped++) {
        struct contexts *contexts = (struct contexts *)(coroutine + skipped);
        if (contexts->callee == active_context()) {
            return contexts;
        }
    }
    return NULL;
}

// Reports whether the calling flush can sleep. If so, sleep_until_woken or sleep_cancel must follow.
bool sleep_prepare(struct flush *flush) {
    flush->coroutine = enabled ? get_coroutine() : NULL;
    flush->contexts = contexts_of(flush->coroutine);
    if (flush->contexts == NULL) {
        return false;
    }
    if (thread_queue == NULL) {
        thread_queue = new_queue();
    }
    if (thread_queue == NULL) {
        return false;
    }
    flush->wake_queue = thread_queue;
    thread_queue->sleepers++;
    return true;
}

void sleep_cancel(struct flush *flush) {
    flush->wake_queue->sleepers--;
    close_queue_if_unused();
}

void sleep_until_woken(struct flush *flush) {
    // Were the host to resume the coroutine for a reason of its own, there would not yet be a result.
    while (!flush->resumed) {
        switch_context(flush->contexts->caller);
    }
}

// Call it once, from any thread. The flush need not be asleep yet, since only its own thread resumes it.
void sleep_wake(struct flush *flush) {
    struct wake_queue *queue = flush->wake_queue;
    pthread_mutex_lock(&lock);
    if (queue->first == NULL) {
        eventfd_write(queue->event.fd, 1);
    }
    *queue->tail = flush;
    queue->tail = &flush->next_woken;
    pthread_mutex_unlock(&lock);
}
