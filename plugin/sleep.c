// Lets a flush wait, for others to join it and for Kafka, without holding its thread.
//
// Fluent Bit runs each flush as a coroutine, and its own outputs yield while they wait for the
// network. A Go output normally blocks instead, so a thread handles one chunk per round trip or
// sync: 50 a second at 20 ms. Here a waiting flush yields too, and an eventfd in the thread's event
// loop resumes it. This leans on the host's internals, so it is used only on the versions
// whose source it was checked against; elsewhere sleeper_new returns null and the flush blocks.
//
// Small chunks first gather into a group, which enters Go in one call. A group is begun when no
// chunk has come for a moment, or when it is full.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "_cgo_export.h"

// A chunk of LARGE_CHUNK bytes gains nothing from company. Each flush in a group holds a coroutine's stack.
enum { LARGE_CHUNK = 256 << 10, GROUP_BYTES = 1 << 20, GROUP_FLUSHES = 512 };
// The engine hands over a flush interval's chunks within microseconds of each other, unless it is pre-empted.
enum { QUIET_MS = 4, CHECK_MS = 8, LONGEST_GATHERING_MS = 40 };

enum { EVENT_CUSTOM = 4, EVENT_READ = 1, EVENT_UNREGISTERED = 1 };

// struct mk_event.
struct event {
    int fd, type;
    uint32_t mask;
    uint8_t status;
    void *data;
    int (*handler)(void *event);
    void *host_private[8];
};

// The start of struct flb_coro, after a field that only some builds have.
struct contexts {
    void *caller, *callee;
};

// The flushes that have not entered Go yet.
struct group {
    struct flush *first, *last;
    int count;
    size_t bytes;
    int64_t opened_ms, joined_ms;
};

// One for each thread that has sleepers.
struct alarm {
    struct event event;
    struct event timer; // It has no handler until a group needs it.
    struct group group;
    int sleepers;                              // under lock once the alarm is abandoned
    struct sleeper *first_woken, **last_woken; // under lock
    bool abandoned;                            // under lock
};

struct sleeper {
    struct flush flush;
    void *coroutine;
    struct contexts *contexts;
    struct alarm *alarm;
    bool heard;     // its alarm has resumed it
    uintptr_t news; // under lock, as is next
    struct sleeper *next;
};

static struct {
    void *(*active_context)(void);
    void (*switch_context)(void *);
    void *(*get_coroutine)(void);
    void (*set_coroutine)(void *);
    void *(*get_loop)(void);
    int (*add_event)(void *loop, int fd, int type, uint32_t mask, void *event);
    int (*delete_event)(void *loop, void *event);
} host;

static bool usable, gathers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread struct alarm *thread_alarm;

#define FIND(function, name) (((function) = dlsym(RTLD_DEFAULT, name)) != NULL)

void sleep_prepare(bool may_gather) {
    gathers = may_gather;
    usable = FIND(host.active_context, "co_active") && FIND(host.switch_context, "co_switch") &&
             FIND(host.get_coroutine, "flb_coro_get") && FIND(host.set_coroutine, "flb_coro_set") &&
             FIND(host.get_loop, "flb_engine_evl_get") &&
             FIND(host.add_event, "mk_event_add") && FIND(host.delete_event, "mk_event_del");
}

// Takes over the descriptor, and reports whether the thread's event loop now calls the handler when it is readable.
static bool listen_to(int fd, struct event *event, int (*handler)(void *event)) {
    *event = (struct event){.status = EVENT_UNREGISTERED, .handler = handler};
    if (fd >= 0 && host.add_event(host.get_loop(), fd, EVENT_CUSTOM, EVENT_READ, event) == 0) {
        return true;
    }
    if (fd >= 0) {
        close(fd);
    }
    event->handler = NULL;
    return false;
}

static void stop_listening(struct event *event) {
    if (event->handler != NULL) {
        int fd = event->fd;
        host.delete_event(host.get_loop(), event);
        close(fd);
    }
}

static void close_thread_alarm(void) {
    stop_listening(&thread_alarm->event);
    stop_listening(&thread_alarm->timer);
    thread_alarm = NULL;
}

static void free_if_unused(struct alarm *alarm) {
    if (alarm->sleepers == 0) {
        free(alarm);
    }
}

static void close_if_unused(struct alarm *alarm) {
    if (alarm->sleepers == 0) {
        close_thread_alarm();
        free(alarm);
    }
}

static int resume_woken(void *event) {
    struct alarm *alarm = event;
    eventfd_t ignored;
    pthread_mutex_lock(&lock);
    eventfd_read(alarm->event.fd, &ignored);
    struct sleeper *next = alarm->first_woken;
    alarm->first_woken = NULL;
    alarm->last_woken = &alarm->first_woken;
    pthread_mutex_unlock(&lock);

    while (next != NULL) {
        struct sleeper *sleeper = next;
        next = sleeper->next; // the flush frees it
        alarm->sleepers--;
        sleeper->heard = true;
        host.set_coroutine(sleeper->coroutine);
        sleeper->contexts->caller = host.active_context();
        host.switch_context(sleeper->contexts->callee);
    }
    close_if_unused(alarm);
    return 0;
}

static struct alarm *new_alarm(void) {
    struct alarm *alarm = calloc(1, sizeof *alarm);
    if (alarm == NULL || !listen_to(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), &alarm->event, resume_woken)) {
        free(alarm);
        return NULL;
    }
    alarm->last_woken = &alarm->first_woken;
    return alarm;
}

static struct contexts *contexts_of(void **coroutine) {
    for (int skipped = 0; coroutine != NULL && skipped < 2; skipped++) {
        struct contexts *contexts = (struct contexts *)(coroutine + skipped);
        if (contexts->callee == host.active_context()) {
            return contexts;
        }
    }
    return NULL;
}

// Returns null if the calling flush cannot sleep; otherwise sleeper_flush must follow. The sleeper is on
// the heap because a host that is stopping may free a sleeping coroutine's stack before it is woken.
struct sleeper *sleeper_new(struct flush flush) {
    void **coroutine = usable && host.get_loop() != NULL ? host.get_coroutine() : NULL;
    struct contexts *contexts = contexts_of(coroutine);
    struct sleeper *sleeper = contexts == NULL ? NULL : malloc(sizeof *sleeper);
    if (sleeper == NULL || (thread_alarm == NULL && (thread_alarm = new_alarm()) == NULL)) {
        free(sleeper);
        return NULL;
    }
    *sleeper = (struct sleeper){.flush = flush, .coroutine = coroutine, .contexts = contexts, .alarm = thread_alarm};
    sleeper->flush.sleeper = sleeper;
    thread_alarm->sleepers++;
    return sleeper;
}

// May be called from any thread, even before it sleeps: the alarm is heard only by the sleeper's own thread.
// Returns false if the sleeper was abandoned, and so will never get the news.
bool sleeper_wake(struct sleeper *sleeper, uintptr_t news) {
    pthread_mutex_lock(&lock);
    struct alarm *alarm = sleeper->alarm;
    if (alarm->abandoned) {
        free(sleeper);
        alarm->sleepers--;
        free_if_unused(alarm);
        pthread_mutex_unlock(&lock);
        return false;
    }
    if (alarm->first_woken == NULL) {
        eventfd_write(alarm->event.fd, 1);
    }
    sleeper->news = news;
    *alarm->last_woken = sleeper;
    alarm->last_woken = &sleeper->next;
    pthread_mutex_unlock(&lock);
    return true;
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// Hands the group to Go, and wakes those that have their verdict at once, but for the one that is awake.
static void begin_group(struct alarm *alarm, struct sleeper *awake) {
    struct flush *first = alarm->group.first;
    alarm->group = (struct group){0};
    if (first != NULL) {
        kafkaGoFlush(first);
    }
    for (struct flush *flush = first; flush != NULL; flush = flush->next) {
        if (flush->result != FLUSH_PENDING && flush->sleeper != awake) {
            sleeper_wake(flush->sleeper, 0);
        }
    }
}

static bool set_timer(struct alarm *alarm) {
    return timerfd_settime(alarm->timer.fd, 0, &(struct itimerspec){.it_value.tv_nsec = CHECK_MS * 1000000}, NULL) == 0;
}

static int check_group(void *timer) {
    struct alarm *alarm = (struct alarm *)((char *)timer - offsetof(struct alarm, timer));
    uint64_t expirations;
    if (read(alarm->timer.fd, &expirations, sizeof expirations) < 0) {
        return 0; // It was set again for a newer group.
    }
    int64_t now = now_ms();
    bool growing = now - alarm->group.joined_ms < QUIET_MS && now - alarm->group.opened_ms < LONGEST_GATHERING_MS;
    if (!growing || !set_timer(alarm)) {
        begin_group(alarm, NULL);
    }
    return 0;
}

// Makes sure that check_group is called, and reports whether it could.
static bool watch_group(struct alarm *alarm) {
    if (alarm->timer.handler == NULL &&
        !listen_to(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), &alarm->timer, check_group)) {
        return false;
    }
    return set_timer(alarm);
}

// Adds a flush to its thread's group, and reports whether the group may wait for more.
static bool join_group(struct alarm *alarm, struct flush *flush) {
    struct group *group = &alarm->group;
    bool alone = !gathers || flush->size >= LARGE_CHUNK;
    if (alone) {
        begin_group(alarm, NULL); // Earlier chunks go first.
    }
    *(group->last == NULL ? &group->first : &group->last->next) = flush;
    group->last = flush;
    group->count++;
    group->bytes += flush->size;
    group->joined_ms = now_ms();
    if (alone || group->count == GROUP_FLUSHES || group->bytes >= GROUP_BYTES) {
        return false;
    }
    if (group->count > 1) {
        return true;
    }
    group->opened_ms = group->joined_ms;
    return watch_group(alarm);
}

// Returns the verdict for the sleeper's flush, and frees the sleeper.
int sleeper_flush(struct sleeper *sleeper) {
    struct alarm *alarm = sleeper->alarm;
    bool waits = join_group(alarm, &sleeper->flush);
    if (!waits) {
        begin_group(alarm, sleeper);
        waits = sleeper->flush.result == FLUSH_PENDING;
    }
    if (!waits) {
        alarm->sleepers--;
        close_if_unused(alarm);
    }
    // Were the host to resume it for a reason of its own, there would not yet be a verdict.
    while (waits && !sleeper->heard) {
        host.switch_context(sleeper->contexts->caller);
    }
    int result = sleeper->flush.result;
    uintptr_t news = sleeper->news;
    free(sleeper);
    if (result != FLUSH_PENDING) {
        return result;
    }
    return news == FLUSH_SAFE ? HOST_OK : kafkaGoVerdict(news);
}

// A worker waits for its sleepers before it stops, but the engine's thread leaves them when Grace ends. This closes
// that thread's alarm. Call it until it returns 0: before that it returns each handle that a sleeper was woken with.
uintptr_t sleep_abandon(void) {
    struct alarm *alarm = thread_alarm;
    if (alarm == NULL) {
        return 0;
    }
    pthread_mutex_lock(&lock);
    for (struct flush *next = alarm->group.first; next != NULL; alarm->sleepers--) {
        struct sleeper *never_begun = next->sleeper;
        next = next->next;
        free(never_begun);
    }
    alarm->group = (struct group){0};
    uintptr_t handle = 0;
    while (handle == 0 && alarm->first_woken != NULL) {
        struct sleeper *sleeper = alarm->first_woken;
        alarm->first_woken = sleeper->next;
        if (alarm->first_woken == NULL) {
            alarm->last_woken = &alarm->first_woken;
        }
        alarm->sleepers--;
        handle = sleeper->news;
        free(sleeper);
    }
    if (handle == 0) {
        alarm->abandoned = true;
        close_thread_alarm();
        free_if_unused(alarm);
    }
    pthread_mutex_unlock(&lock);
    return handle;
}
