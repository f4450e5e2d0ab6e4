// Adds descriptors to the event loop of the calling thread, which is the engine's or a worker's.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>

#include "host.h"

enum { EVENT_CUSTOM = 4, EVENT_READ = 1, EVENT_UNREGISTERED = 1 };

static void *(*get_loop)(void);
static int (*add_to_loop)(void *loop, int fd, int type, uint32_t mask, void *event);
static int (*delete_from_loop)(void *loop, void *event);

bool events_find_functions(void) {
    return FIND(get_loop, "flb_engine_evl_get") && FIND(add_to_loop, "mk_event_add") &&
           FIND(delete_from_loop, "mk_event_del");
}

// Takes over the descriptor, and reports whether the loop now calls the handler whenever it is readable.
bool event_add(struct event *event, int fd, int (*handler)(void *event)) {
    if (fd < 0) {
        return false;
    }
    *event = (struct event){.status = EVENT_UNREGISTERED, .handler = handler};
    if (get_loop() != NULL && add_to_loop(get_loop(), fd, EVENT_CUSTOM, EVENT_READ, event) == 0) {
        return true;
    }
    close(fd);
    event->handler = NULL;
    return false;
}

// The event may be freed at once, even by a handler: mk_event_del also takes it off the loop's queue of ready events,
// and the loop polls again after each handler.
void event_remove(struct event *event) {
    if (event->handler == NULL) {
        return;
    }
    int fd = event->fd;
    delete_from_loop(get_loop(), event);
    close(fd);
    event->handler = NULL;
}
