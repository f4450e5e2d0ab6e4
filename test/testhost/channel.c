// Carries tasks between threads, one for each turn of the receiver's event loop, as Fluent Bit's pipes do.
#include <sys/eventfd.h>

#include "host.h"

// Passes on the oldest task, and reports whether there was one.
bool channel_receive(struct channel *channel) {
    eventfd_t ignored;
    if (eventfd_read(channel->event.fd, &ignored) != 0) {
        return false;
    }
    pthread_mutex_lock(&channel->lock);
    struct task *task = channel->first;
    channel->first = task->next;
    pthread_mutex_unlock(&channel->lock);
    channel->receive(task);
    return true;
}

static int on_readable(struct event *event) {
    channel_receive(event->data);
    return 0;
}

// The receiving thread must then add the channel's event to its loop.
void channel_init(struct channel *channel, void (*receive)(struct task *task)) {
    int fd = eventfd(0, EFD_SEMAPHORE | EFD_NONBLOCK | EFD_CLOEXEC);
    *channel = (struct channel){.event = {.fd = fd, .data = channel, .handler = on_readable}, .receive = receive};
    pthread_mutex_init(&channel->lock, NULL);
}

void channel_send(struct channel *channel, struct task *task) {
    pthread_mutex_lock(&channel->lock);
    task->next = NULL;
    if (channel->first == NULL) {
        channel->first = task;
    } else {
        channel->last->next = task;
    }
    channel->last = task;
    eventfd_write(channel->event.fd, 1);
    pthread_mutex_unlock(&channel->lock);
}

void channel_close(struct channel *channel) {
    loop_remove(&channel->event);
    close(channel->event.fd);
}
