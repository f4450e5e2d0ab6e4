// The version of Fluent Bit that the test host poses as.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int version; // is 50101 for 5.1.1
static bool posing; // is set if -v gave the version

// The plugin looks for the greeting of the NATS output among the executable's constants.
const char nats_greeting[80] = "\"name\":\"fluent-bit\",\"lang\":\"c\",\"version\":\"";

static void set_version(const char *text) {
    int major = 0, minor = 0, patch = 0;
    sscanf(text, "%d.%d.%d", &major, &minor, &patch);
    version = major * 10000 + minor * 100 + patch;

    char *volatile greeting = (char *)nats_greeting; // volatile, or the compiler would take it for constant
    char *page = greeting - (uintptr_t)greeting % sysconf(_SC_PAGESIZE);
    // On some architectures the constants share their pages with code.
    mprotect(page, greeting + sizeof nats_greeting - page, PROT_READ | PROT_WRITE | PROT_EXEC);
    strncat(greeting, text, 16);
}
