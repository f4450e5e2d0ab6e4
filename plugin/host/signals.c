// On SIGHUP and SIGCONT, Fluent Bit installs all its signal handlers again with signal(). That replaces Go's handlers
// for faults, without which a recoverable panic kills the process. It also drops SA_ONSTACK, and then the next signal
// overruns the small stack of whichever goroutine it interrupts.
//
// Repairing the handlers afterwards would always leave a moment in which they are wrong. So the executable's calls to
// signal() are sent to signal_beside_go instead, by changing the address that the dynamic linker gave it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host.h"

static const int faults[] = {SIGSEGV, SIGFPE};
static const int others[] = {SIGHUP, SIGCONT, SIGINT, SIGQUIT, SIGTERM};
static struct sigaction saved[2];

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

static sighandler_t signal_beside_go(int number, sighandler_t handler) {
    bool is_function = handler != SIG_DFL && handler != SIG_IGN;
    if (is_function && (number == SIGSEGV || number == SIGFPE)) {
        return handler; // Go's handler stays, and passes the host's own faults to the handler that it replaced.
    }
    struct sigaction wanted = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK}, previous;
    sigemptyset(&wanted.sa_mask);
    return sigaction(number, &wanted, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}

// The dynamic linker makes the whole pages of one segment read-only once it has filled them in.
static bool is_read_only(const struct dl_phdr_info *object, uintptr_t page, size_t page_size) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO) {
            return page + page_size > start && page + page_size <= start + segment->p_memsz;
        }
    }
    return false;
}

static void redirect_slot(const struct dl_phdr_info *object, void **slot) {
    size_t page_size = sysconf(_SC_PAGESIZE);
    uintptr_t page = (uintptr_t)slot - (uintptr_t)slot % page_size;
    if (!is_read_only(object, page, page_size)) {
        *slot = signal_beside_go;
    } else if (mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) == 0) {
        *slot = signal_beside_go;
        mprotect((void *)page, page_size, PROT_READ);
    }
}

// Fluent Bit calls signal() before it loads a plugin, so its slot holds the address even under lazy binding.
static int redirect_slots(struct dl_phdr_info *object, size_t size, void *original) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W) == 0) {
            continue;
        }
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_filesz;
        for (void **slot = (void **)(start - start % sizeof *slot); (uintptr_t)(slot + 1) <= end; slot++) {
            if (*slot == original) {
                redirect_slot(object, slot);
            }
        }
    }
    return 1; // This stops the search after the first object, which is the executable.
}

static void move_handlers_to_signal_stack(void) {
    for (size_t i = 0; i < COUNT(others); i++) {
        struct sigaction current;
        if (sigaction(others[i], NULL, &current) == 0) {
            current.sa_flags |= SA_ONSTACK;
            sigaction(others[i], &current, NULL);
        }
    }
}

// The priority runs this before Go's runtime starts. Go links the plugin so that it is never unloaded.
__attribute__((constructor(101))) static void prepare_signals(void) {
    void *original = dlsym(RTLD_DEFAULT, "signal");
    if (original != NULL) {
        dl_iterate_phdr(redirect_slots, original);
    }
    move_handlers_to_signal_stack(); // Go does so for the handlers that it finds, but not for that of SIGCONT.
}

void signals_save(void) {
    for (size_t i = 0; i < COUNT(faults); i++) {
        sigaction(faults[i], NULL, &saved[i]);
    }
}

// This is the fallback for a host that installs its handlers in some other way. None from 2.2 to 5.1 does.
void signals_restore(void) {
    struct sigaction current;
    if (sigaction(SIGSEGV, NULL, &current) != 0 || current.sa_sigaction == saved[0].sa_sigaction) {
        return;
    }
    for (size_t i = 0; i < COUNT(faults); i++) {
        sigaction(faults[i], &saved[i], NULL);
    }
    move_handlers_to_signal_stack();
}
