// Gathers a thread's small chunks into a group, which enters Go in one call and so shares a sync and a produce request.
//
// The flushes sleep while their group is open. It is begun when no chunk has come for a moment, or when it is full.
#define _GNU_SOURCE
#include <sys/timerfd.h>
#include <time.h>

#include "_cgo_export.h"

// A chunk of LARGE_CHUNK bytes gains nothing from a group. Each flush in a group holds a coroutine's stack.
enum { LARGE_CHUNK = 256 << 10, GROUP_BYTES = 1 << 20, GROUP_FLUSHES = 512 };
// The engine hands over a flush interval's chunks within microseconds of each other, unless it is pre-empted.
enum { QUIET_MS = 4, CHECK_MS = 8, LONGEST_OPEN_MS = 40 };

// The flushes that have not entered Go yet. On the engine's thread they may be for several outputs.
struct group {
    struct flush *first, *last;
    int count;
    size_t bytes;
    int64_t opened_ms, joined_ms;
};

static bool enabled;
static __thread struct group group;
static __thread struct event timer; // It is in the event loop only while the group is open.

void group_enable(void) { enabled = true; }

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// Hands the group to Go, and wakes the flushes that get their result at once, except the one that is running.
static void begin_from(struct flush *running) {
    struct flush *first = group.first;
    if (first == NULL) {
        return;
    }
    group = (struct group){0};
    event_remove(&timer);
    kafkaGoFlush(first);
    for (struct flush *flush = first; flush != NULL; flush = flush->next_in_group) {
        if (!flush->woken_by_go && flush != running) {
            sleep_wake(flush);
        }
    }
}

// Begins the calling thread's group now, if one is open.
void group_begin(void) { begin_from(NULL); }

// Setting the timer also clears an expiry, so it is never read.
static bool set_timer(void) {
    return timerfd_settime(timer.fd, 0, &(struct itimerspec){.it_value.tv_nsec = CHECK_MS * 1000000}, NULL) == 0;
}

static int on_timer(void *event) {
    int64_t now = now_ms();
    bool growing = now - group.joined_ms < QUIET_MS && now - group.opened_ms < LONGEST_OPEN_MS;
    bool stays_open = growing && set_timer();
    if (!stays_open) {
        group_begin();
    }
    return 0;
}

static bool start_timer(void) {
    return event_add(&timer, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), on_timer) && set_timer();
}

static void append(struct flush *flush) {
    group.joined_ms = now_ms();
    if (group.first == NULL) {
        group.first = flush;
        group.opened_ms = group.joined_ms;
    } else {
        group.last->next_in_group = flush;
    }
    group.last = flush;
    group.count++;
    group.bytes += flush->size;
}

// Adds a flush that can sleep to its thread's group, and reports whether it must now sleep to get its result.
bool group_join(struct flush *flush) {
    bool alone = !enabled || flush->size >= LARGE_CHUNK;
    if (alone) {
        group_begin(); // Earlier chunks go first.
    }
    append(flush);
    bool stays_open = !alone && group.count < GROUP_FLUSHES && group.bytes < GROUP_BYTES;
    if (stays_open && group.count == 1) {
        stays_open = start_timer();
    }
    if (stays_open) {
        return true;
    }
    begin_from(flush);
    return flush->woken_by_go;
}
