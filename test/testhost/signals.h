// Signal handling like Fluent Bit's, whose handler installs every handler again.
#pragma once
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void install_handlers(void);

static void abort_on_fault(int number) { abort(); }

// Go needs to see faults first, and needs every other handler to run on the signal stack.
static bool handlers_suit_go(void) {
    struct sigaction on_fault, on_continue;
    sigaction(SIGSEGV, NULL, &on_fault);
    sigaction(SIGCONT, NULL, &on_continue);
    return on_fault.sa_handler != abort_on_fault && (on_continue.sa_flags & SA_ONSTACK) != 0;
}

static void say(const char *line) {
    if (write(STDERR_FILENO, line, strlen(line)) < 0) {
        abort();
    }
}

// It looks before it returns, since another thread could take a signal at this very moment.
static void on_continue(int number) {
    say(handlers_suit_go() ? "[ host] SIGCONT found safe handlers\n" : "[ host] SIGCONT found unsafe handlers\n");
    install_handlers();
    say(handlers_suit_go() ? "[ host] SIGCONT left safe handlers\n" : "[ host] SIGCONT left unsafe handlers\n");
}

static void install_handlers(void) {
    signal(SIGCONT, on_continue);
    signal(SIGSEGV, abort_on_fault);
}
