// The coroutines and event loop of the engine's thread, under the names that Fluent Bit exports.
#pragma once
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 256 << 10, LOOP_WAIT_MS = 2 };

// It starts like struct flb_coro.
struct coroutine {
    ucontext_t *caller, *callee;
    void (*function)(void *);
    void *argument;
    bool ended;
    void *chunk; // is unmapped when the coroutine first sleeps
    size_t chunk_size;
};

// It starts like struct mk_event.
struct event {
    int fd, type;
    uint32_t mask;
    uint8_t status;
    void *data;
    int (*handler)(void *event);
};

static __thread ucontext_t thread_context, *active_context;
static __thread struct coroutine *current_coroutine;
static __thread struct event *loop_event; // The plugin adds one at most.

void *co_active(void) { return active_context == NULL ? &thread_context : active_context; }

void co_switch(ucontext_t *next) {
    ucontext_t *previous = co_active();
    active_context = next;
    swapcontext(previous, next);
}

void *flb_coro_get(void) { return current_coroutine; }

void flb_coro_set(struct coroutine *coroutine) { current_coroutine = coroutine; }

void *flb_engine_evl_get(void) { return &loop_event; }

int mk_event_add(struct event **loop, int fd, int type, uint32_t mask, struct event *event) {
    event->fd = fd;
    *loop = event;
    return 0;
}

int mk_event_del(struct event **loop, struct event *event) {
    *loop = NULL;
    return 0;
}

// Handles the plugin's event if it is ready, and reports whether input is.
static bool run_loop_once(int input) {
    struct pollfd polled[] = {{input, POLLIN}, {loop_event == NULL ? -1 : loop_event->fd, POLLIN}};
    poll(polled, 2, LOOP_WAIT_MS);
    if (polled[1].revents != 0) {
        loop_event->handler(loop_event);
    }
    return polled[0].revents != 0;
}

static void enter_coroutine(void) {
    struct coroutine *coroutine = current_coroutine;
    coroutine->function(coroutine->argument);
    coroutine->ended = true;
    co_switch(coroutine->caller);
}

static void unmap_when_asleep(void *chunk, size_t size) {
    current_coroutine->chunk = chunk;
    current_coroutine->chunk_size = size;
}

// Returns when the function has ended or gone to sleep.
static void run_as_coroutine(void (*function)(void *), void *argument) {
    ucontext_t *context = malloc(sizeof *context);
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
    context->uc_link = NULL;
    makecontext(context, enter_coroutine, 0);
    struct coroutine *coroutine = malloc(sizeof *coroutine);
    *coroutine = (struct coroutine){co_active(), context, function, argument};
    flb_coro_set(coroutine);
    co_switch(context);
    if (!coroutine->ended) {
        mprotect(coroutine->chunk, coroutine->chunk_size, PROT_NONE);
        fprintf(stderr, "[ host] a flush is asleep\n");
    }
}
