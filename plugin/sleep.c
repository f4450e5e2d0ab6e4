// Lets a flush wait for Kafka without holding its thread.
//
// Fluent Bit runs each flush as a coroutine, and its own outputs yield while they wait for the
// network. A Go output normally blocks instead, so a thread handles one chunk per round trip:
// 50 a second at 20 ms. Here a waiting flush yields too, and an eventfd in the thread's event
// loop resumes it. This leans on the host's internals, so it is used only on the versions
// whose source it was checked against; elsewhere sleeper_new returns null and the flush blocks.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "host.h"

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

// One for each thread that has sleepers.
struct alarm {
    struct event event;
    int sleepers;                              // under lock once the alarm is abandoned
    struct sleeper *first_woken, **last_woken; // under lock
    bool abandoned;                            // under lock
};

struct sleeper {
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

static bool usable;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread struct alarm *thread_alarm;

#define FIND(function, name) (((function) = dlsym(RTLD_DEFAULT, name)) != NULL)

void sleep_prepare(void) {
    usable = FIND(host.active_context, "co_active") && FIND(host.switch_context, "co_switch") &&
             FIND(host.get_coroutine, "flb_coro_get") && FIND(host.set_coroutine, "flb_coro_set") &&
             FIND(host.get_loop, "flb_engine_evl_get") &&
             FIND(host.add_event, "mk_event_add") && FIND(host.delete_event, "mk_event_del");
}

static void close_thread_alarm(void) {
    int fd = thread_alarm->event.fd;
    host.delete_event(host.get_loop(), &thread_alarm->event);
    close(fd);
    thread_alarm = NULL;
}

static void free_if_unused(struct alarm *alarm) {
    if (alarm->sleepers == 0) {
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
    if (alarm->sleepers == 0) {
        close_thread_alarm();
        free(alarm);
    }
    return 0;
}

static struct alarm *new_alarm(void) {
    struct alarm *alarm = calloc(1, sizeof *alarm);
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (alarm != NULL && fd >= 0) {
        alarm->event = (struct event){.status = EVENT_UNREGISTERED, .handler = resume_woken};
        alarm->last_woken = &alarm->first_woken;
        if (host.add_event(host.get_loop(), fd, EVENT_CUSTOM, EVENT_READ, &alarm->event) == 0) {
            return alarm;
        }
    }
    if (fd >= 0) {
        close(fd);
    }
    free(alarm);
    return NULL;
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

// Returns null if the calling flush cannot sleep; otherwise it must. The sleeper is on the heap
// because a host that is stopping may free a sleeping coroutine's stack before it is woken.
struct sleeper *sleeper_new(void) {
    void **coroutine = usable && host.get_loop() != NULL ? host.get_coroutine() : NULL;
    struct contexts *contexts = contexts_of(coroutine);
    struct sleeper *sleeper = contexts == NULL ? NULL : malloc(sizeof *sleeper);
    if (sleeper == NULL || (thread_alarm == NULL && (thread_alarm = new_alarm()) == NULL)) {
        free(sleeper);
        return NULL;
    }
    *sleeper = (struct sleeper){.coroutine = coroutine, .contexts = contexts, .alarm = thread_alarm};
    thread_alarm->sleepers++;
    return sleeper;
}

// May be called from any thread, even before sleeper_sleep: the alarm is heard only by the sleeper's own thread.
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

// Returns what the sleeper was woken with, and frees it.
uintptr_t sleeper_sleep(struct sleeper *sleeper) {
    // Were the host to resume it for a reason of its own, news would not yet be a verdict.
    while (!sleeper->heard) {
        host.switch_context(sleeper->contexts->caller);
    }
    uintptr_t news = sleeper->news;
    free(sleeper);
    return news;
}

// A worker waits for its sleepers before it stops, but the engine's thread leaves them when Grace ends. This closes
// that thread's alarm. Call it until it returns 0: before that it returns each handle that a sleeper was woken with.
uintptr_t sleep_abandon(void) {
    struct alarm *alarm = thread_alarm;
    if (alarm == NULL) {
        return 0;
    }
    pthread_mutex_lock(&lock);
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
