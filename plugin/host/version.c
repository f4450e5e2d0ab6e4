// Reads the version of Fluent Bit from its executable.
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "host.h"

// Fluent Bit exports no function that tells its version, but its NATS output greets servers with it.
static int search_for_version(struct dl_phdr_info *object, size_t size, void *found) {
    static const char greeting[] = "\"name\":\"fluent-bit\",\"lang\":\"c\",\"version\":\"";
    for (int i = object->dlpi_phnum - 1; i >= 0; i--) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R) {
            continue;
        }
        const void *start = (void *)(object->dlpi_addr + segment->p_vaddr);
        const char *at = memmem(start, segment->p_filesz, greeting, sizeof greeting - 1);
        int major, minor, patch;
        if (at != NULL && sscanf(at + sizeof greeting - 1, "%d.%d.%d", &major, &minor, &patch) == 3) {
            *(int *)found = major * 10000 + minor * 100 + patch;
            break;
        }
    }
    return 1; // This stops the search after the first object, which is the executable.
}

// Returns 50101 for 5.1.1, or 0 if the version is unknown.
int host_version(void) {
    int version = 0;
    dl_iterate_phdr(search_for_version, &version);
    return version;
}
