// Each thread's event loop, under the names that Fluent Bit exports.
#include <sys/epoll.h>
#include <time.h>

#include "host.h"

enum { EVENT_CUSTOM = 4, EVENT_READ = 1, EVENT_UNREGISTERED = 1, EVENT_REGISTERED = 2 };

struct loop {
    int epoll, plugin_events;
};

static __thread struct loop loop;

long now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void require(bool condition, const char *fault) {
    if (!condition) {
        fprintf(stderr, "[ host] %s\n", fault);
        abort();
    }
}

void loop_create(void) { loop = (struct loop){.epoll = epoll_create1(EPOLL_CLOEXEC)}; }

void loop_add(struct event *event) {
    struct epoll_event wanted = {.events = EPOLLIN, .data.ptr = event};
    require(epoll_ctl(loop.epoll, EPOLL_CTL_ADD, event->fd, &wanted) == 0, "cannot add an event to the loop");
}

void loop_remove(struct event *event) {
    require(epoll_ctl(loop.epoll, EPOLL_CTL_DEL, event->fd, NULL) == 0, "cannot remove an event from the loop");
}

// Handles at most one event, since Fluent Bit too polls again after each.
void loop_run_once(int timeout_ms) {
    struct epoll_event ready;
    if (epoll_wait(loop.epoll, &ready, 1, timeout_ms) == 1) {
        struct event *event = ready.data.ptr;
        event->handler(event);
    }
    coroutine_free_ended();
}

void loop_destroy(void) {
    require(loop.plugin_events == 0, "the plugin left an event in a loop that has ended");
    close(loop.epoll);
}

void *flb_engine_evl_get(void) { return &loop; }

int mk_event_add(struct loop *target, int fd, int type, uint32_t mask, struct event *event) {
    require(target == &loop, "the plugin added an event to another thread's loop");
    require(type == EVENT_CUSTOM && mask == EVENT_READ && event->status == EVENT_UNREGISTERED, "the event is invalid");
    event->fd = fd;
    event->status = EVENT_REGISTERED;
    loop_add(event);
    loop.plugin_events++;
    return 0;
}

int mk_event_del(struct loop *target, struct event *event) {
    require(target == &loop, "the plugin removed an event from another thread's loop");
    loop_remove(event);
    event->status = EVENT_UNREGISTERED;
    loop.plugin_events--;
    return 0;
}
