// The version of Fluent Bit that the test host poses as.
#include <sys/mman.h>

#include "host.h"

int version;

// The plugin looks for the greeting of the NATS output among the executable's constants.
const char nats_greeting[80] = "\"name\":\"fluent-bit\",\"lang\":\"c\",\"version\":\"";

void version_set(const char *text) {
    int major = 0, minor = 0, patch = 0;
    sscanf(text, "%d.%d.%d", &major, &minor, &patch);
    version = major * 10000 + minor * 100 + patch;

    char *volatile greeting = (char *)nats_greeting; // Without volatile, the compiler would drop the write.
    char *page = greeting - (uintptr_t)greeting % sysconf(_SC_PAGESIZE);
    // On some architectures the constants share their pages with code.
    mprotect(page, greeting + sizeof nats_greeting - page, PROT_READ | PROT_WRITE | PROT_EXEC);
    strncat(greeting, text, 16);
}
