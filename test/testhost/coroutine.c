// Coroutines, under the names that Fluent Bit exports.
#include <sys/mman.h>
#include <ucontext.h>

#include "host.h"

// The stack is about as small as those of Fluent Bit, and the pages below it fault.
enum { STACK_SIZE = 64 << 10, GUARD_SIZE = 64 << 10 };

// It starts like struct flb_coro.
struct coroutine {
    ucontext_t *caller, *callee;
    ucontext_t context;
    char *memory;
    void (*function)(void *);
    void *argument;
    bool ended;
    struct coroutine *next_ended;
};

static __thread ucontext_t thread_context, *active_context;
static __thread struct coroutine *current, *ended;

void *co_active(void) { return active_context == NULL ? &thread_context : active_context; }

void co_switch(ucontext_t *next) {
    ucontext_t *previous = co_active();
    active_context = next;
    swapcontext(previous, next);
}

void *flb_coro_get(void) { return current; }

void flb_coro_set(struct coroutine *coroutine) { current = coroutine; }

static void enter(void) {
    struct coroutine *coroutine = current;
    coroutine->function(coroutine->argument);
    if (current != coroutine) {
        fprintf(stderr, "[ host] a coroutine was resumed without flb_coro_set\n");
        abort();
    }
    coroutine->ended = true;
    coroutine->next_ended = ended;
    ended = coroutine;
    co_switch(coroutine->caller);
}

// Runs the function until it ends or yields, and reports whether it has ended.
bool coroutine_run(void (*function)(void *), void *argument) {
    struct coroutine *coroutine = malloc(sizeof *coroutine);
    *coroutine = (struct coroutine){co_active(), &coroutine->context, .function = function, .argument = argument};
    coroutine->memory = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(coroutine->memory, GUARD_SIZE, PROT_NONE);
    getcontext(&coroutine->context);
    coroutine->context.uc_stack = (stack_t){.ss_sp = coroutine->memory + GUARD_SIZE, .ss_size = STACK_SIZE};
    makecontext(&coroutine->context, enter, 0);
    flb_coro_set(coroutine);
    co_switch(coroutine->callee);
    return coroutine->ended;
}

// A coroutine cannot free the stack that it runs on, so the event loop does.
void coroutine_free_ended(void) {
    while (ended != NULL) {
        struct coroutine *coroutine = ended;
        ended = coroutine->next_ended;
        munmap(coroutine->memory, GUARD_SIZE + STACK_SIZE);
        free(coroutine);
    }
}
