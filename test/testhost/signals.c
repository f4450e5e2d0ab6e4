// Signal handling like Fluent Bit's, whose handler installs every handler again.
#include <signal.h>

#include "host.h"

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
    signals_install();
    say(handlers_suit_go() ? "[ host] SIGCONT left safe handlers\n" : "[ host] SIGCONT left unsafe handlers\n");
}

void signals_install(void) {
    signal(SIGCONT, on_continue);
    signal(SIGSEGV, abort_on_fault);
}

// No Fluent Bit does this, but the plugin has a fallback for one that would.
void signals_replace_fault_handler(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = abort_on_fault}, NULL);
}
