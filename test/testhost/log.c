// The log, which Fluent Bit writes through a "worker" that each of its own threads has.
#include <stdarg.h>

#include "host.h"

enum { LEVEL_INFO = 3, LEVEL_DEBUG = 4 };

__thread void *flb_worker_ctx;

void *flb_worker_get(void) { return flb_worker_ctx; }

void log_register_thread(void) { flb_worker_ctx = stderr; }

int log_check(struct output *output, int level) {
    const char *wanted = section_get(&output->section, "log_level");
    return level <= (wanted != NULL && strcmp(wanted, "debug") == 0 ? LEVEL_DEBUG : LEVEL_INFO);
}

void log_print(int level, const char *file, int line, const char *format, ...) {
    static const char *names[] = {"", "error", " warn", " info", "debug"};
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "[%s] %s%s\n", names[level], text, flb_worker_ctx == NULL ? " (it would miss Log_File)" : "");
}
