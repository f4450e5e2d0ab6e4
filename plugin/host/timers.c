// While any Go code runs, the runtime's monitor thread wakes every 20 µs. On a quiet node that is a tenth of the
// output's CPU. So Go's threads let the kernel delay their timers a little, which merges most of those wake-ups.
//
// A thread inherits that timer slack from the one that starts it. The slack is therefore raised on the thread that
// loads the plugin just before Go's runtime starts from there, and put back before Fluent Bit starts any other.
#include <sys/prctl.h>

#include "host.h"

enum { GO_TIMER_SLACK_NS = 500000 };

static __thread int loaders_slack;

__attribute__((constructor(101))) static void raise_slack(void) {
    loaders_slack = prctl(PR_GET_TIMERSLACK);
    if (loaders_slack > 0) {
        prctl(PR_SET_TIMERSLACK, (unsigned long)GO_TIMER_SLACK_NS);
    }
}

void timers_restore_slack(void) {
    if (loaders_slack > 0) {
        prctl(PR_SET_TIMERSLACK, (unsigned long)loaders_slack);
        loaders_slack = 0;
    }
}
