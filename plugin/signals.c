// On SIGHUP and SIGCONT, Fluent Bit installs all its signal handlers again. That replaces Go's
// handlers for faults, without which a recoverable panic kills the process, and drops the
// SA_ONSTACK that Go needs on any handler that may run on one of its threads.
#include <signal.h>

#include "host.h"

static const int faults[] = {SIGSEGV, SIGFPE};
static const int others[] = {SIGHUP, SIGCONT, SIGINT, SIGQUIT, SIGTERM};
static struct sigaction saved[2];

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

void signals_save(void) {
    for (size_t i = 0; i < COUNT(faults); i++) {
        sigaction(faults[i], NULL, &saved[i]);
    }
}

void signals_restore(void) {
    struct sigaction current;
    if (sigaction(SIGSEGV, NULL, &current) != 0 || current.sa_sigaction == saved[0].sa_sigaction) {
        return;
    }
    for (size_t i = 0; i < COUNT(faults); i++) {
        sigaction(faults[i], &saved[i], NULL);
    }
    for (size_t i = 0; i < COUNT(others); i++) {
        if (sigaction(others[i], NULL, &current) == 0) {
            current.sa_flags |= SA_ONSTACK;
            sigaction(others[i], &current, NULL);
        }
    }
}
