// A stand-in for Fluent Bit: it loads a Go output through the same C interface.
//
//   host PLUGIN.so [-v VERSION] [-o key=value...]...
//
// Standard input is chunks, each as a 32-bit tag length, a 32-bit size, the tag and the bytes. Every output gets every
// chunk, on `workers` threads. When input ends, retries go on for a second. The tags in obey are commands instead.
//
// With -v it poses as that version of Fluent Bit in more detail: it prints the plugin's metrics, and flushes an output
// without workers in coroutines. Version 0.0.0 stands for one that is unknown. The headers here are those parts.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "coroutines.h"
#include "metrics.h"
#include "signals.h"
#include "version.h"

enum { FLB_ERROR, FLB_OK, FLB_RETRY };
enum { MAX_OUTPUTS = 16, MAX_WORKERS = 16, MAX_ARGUMENTS = 1024, RETRY_MS = 200, GRACE_MS = 1000 };

struct task {
    struct output *output;
    char *tag, *data;
    uint32_t size;
    int retries;
    long due;
    struct task *next;
};

struct output {
    struct config *config;
    char **properties;
    int property_count;
    bool unlimited_retries;
    struct { void *remote; } context;
    struct task *tasks;
    pthread_t workers[MAX_WORKERS];
    int workers_wanted, worker_count;
};

struct definition {
    int type, proxy, flags;
    char *name, *description;
    int event_type;
    void *keys;
};

// One configuration. A reload replaces it with another.
struct config {
    struct definition *definition;
    struct output *outputs[MAX_OUTPUTS];
    int output_count;
    long stop_at; // under lock
    bool failed;
    struct config *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *plugin;
static struct { int status; void *event_loop, *event_channel; struct config *config; } library;

static long now_ms(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000 + t.tv_nsec / 1000000;
}

static const char *get_property(const char *key, struct output *output) {
    size_t length = strlen(key);
    for (int i = 0; i < output->property_count; i++) {
        if (strncasecmp(output->properties[i], key, length) == 0 && output->properties[i][length] == '=') {
            return output->properties[i] + length + 1;
        }
    }
    return NULL;
}

// The plugin finds the functions named flb_ with dlsym, as in Fluent Bit.
int flb_output_set_property(struct output *output, const char *key, const char *value) {
    if (strcmp(key, "retry_limit") == 0) {
        output->unlimited_retries = strcmp(value, "no_limits") == 0;
    } else if (strcmp(key, "workers") == 0) {
        output->workers_wanted = atoi(value);
    }
    return 0;
}

void *flb_context_get(void) { return &library; }

static int log_check(struct output *output, int level) {
    const char *wanted = get_property("log_level", output);
    return level <= (wanted != NULL && strcmp(wanted, "debug") == 0 ? 4 : 3);
}

static void log_print(int level, const char *file, int line, const char *format, ...) {
    static const char *names[] = {"", "error", " warn", " info", "debug"};
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "[%s] %s\n", names[level], text);
}

static void enqueue(struct task *task) {
    pthread_mutex_lock(&lock);
    struct task **end = &task->output->tasks;
    while (*end != NULL) {
        end = &(*end)->next;
    }
    task->next = NULL;
    *end = task;
    pthread_mutex_unlock(&lock);
}

// Returns the first task that is due, if any, and tells whether the output should stop once there is none.
static struct task *dequeue(struct output *output, bool *stop) {
    pthread_mutex_lock(&lock);
    long stop_at = output->config->stop_at;
    *stop = stop_at != 0 && (output->tasks == NULL || now_ms() > stop_at);
    struct task **due = &output->tasks;
    while (*due != NULL && ((*due)->due > now_ms() || (*stop && (*due)->retries > 0))) {
        due = &(*due)->next;
    }
    struct task *task = *due;
    if (task != NULL) {
        *due = task->next;
    }
    pthread_mutex_unlock(&lock);
    return task;
}

// The plugin gets a copy of the chunk and tag that is taken away afterwards, since it may keep neither.
static void flush(void *argument) {
    static const char *names[] = {"FLB_ERROR", "FLB_OK", "FLB_RETRY"};
    struct task *task = argument;
    struct output *output = task->output;
    int (*flush_with_context)(void *, void *, size_t, char *) = dlsym(plugin, "FLBPluginFlushCtx");
    int (*flush_sole_output)(void *, size_t, char *) = dlsym(plugin, "FLBPluginFlush");
    char *data = mmap(NULL, task->size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *tag = strdup(task->tag);
    memcpy(data, task->data, task->size);

    // Up to 3.0.1, another output's retry can unmap a chunk at any time. This makes it happen on the first try.
    const char *unmap = task->retries == 0 ? get_property("test_host_unmaps_chunk", output) : NULL;
    if (unmap != NULL && strcmp(unmap, "before_flush") == 0) {
        mprotect(data, task->size, PROT_NONE);
    } else if (unmap != NULL) {
        unmap_when_asleep(data, task->size);
    }

    bool sole = get_property("test_host_without_context", output) != NULL;
    int result = sole ? flush_sole_output(data, task->size, tag)
                      : flush_with_context(output->context.remote, data, task->size, tag);
    munmap(data, task->size + 1);
    explicit_bzero(tag, strlen(tag));
    free(tag);
    fprintf(stderr, "[ host] %s\n", names[result]);
    if (result == FLB_RETRY && (task->retries++ == 0 || output->unlimited_retries)) {
        task->due = now_ms() + RETRY_MS;
        enqueue(task);
    } else if (result != FLB_OK) {
        fprintf(stderr, "[ host] chunk cannot be retried\n");
    }
}

static void *work(void *output) {
    for (;;) {
        bool stop;
        struct task *task = dequeue(output, &stop);
        if (task != NULL) {
            flush(task);
        } else if (stop) {
            return NULL;
        } else {
            usleep(2000);
        }
    }
}

static void start_workers(struct output *output) {
    while (output->worker_count < output->workers_wanted && output->worker_count < MAX_WORKERS) {
        pthread_create(&output->workers[output->worker_count++], NULL, work, output);
    }
}

int flb_output_enable_multi_threading(struct output *output, struct config *config) {
    fprintf(stderr, "[ host] the plugin started %d workers\n", output->workers_wanted);
    start_workers(output);
    return 0;
}

// The definition has the size that the host's version gives it, and ends at a page that faults.
static struct definition *register_plugin(void) {
    long page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + page, page, PROT_NONE);
    bool has_keys = version >= 50101;
    size_t size = has_keys ? sizeof(struct definition) : offsetof(struct definition, event_type);
    struct definition *definition = (void *)(pages + page - size);
    int (*register_)(void *) = dlsym(plugin, "FLBPluginRegister");
    if (register_(definition) != 0 || definition->type != 2 || definition->proxy != 11 ||
        strcmp(definition->name, "kafka_go") != 0) {
        fprintf(stderr, "the plugin did not register as the Go output kafka_go\n");
        exit(2);
    }
    if (has_keys && definition->keys != NULL) {
        fprintf(stderr, "[ host] the plugin listed its keys\n");
    }
    return definition;
}

static void unregister_plugin(struct definition *definition) {
    void (*unregister)(void *) = dlsym(plugin, "FLBPluginUnregister");
    if (unregister != NULL) {
        unregister(definition);
    }
}

// The arguments end with a null pointer.
static struct config *load_config(char **arguments) {
    struct config *config = calloc(1, sizeof *config);
    config->definition = register_plugin();
    struct output *output = NULL;
    for (; *arguments != NULL && config->output_count < MAX_OUTPUTS; arguments++) {
        if (strcmp(*arguments, "-o") == 0) {
            output = config->outputs[config->output_count++] = calloc(1, sizeof *output);
            *output = (struct output){.config = config, .properties = arguments + 1};
        } else if (output != NULL) {
            output->property_count++;
        }
    }
    return config;
}

static bool start_outputs(struct config *config) {
    static void *api[] = {get_property, NULL, flb_output_get_cmt_instance, NULL, log_print, NULL, log_check};
    static void *argument[4]; // reused for every instance
    int (*init)(void *) = dlsym(plugin, "FLBPluginInit");
    int (*pre_run)(int) = dlsym(plugin, "FLBPluginOutputPreRun");
    for (int i = 0; i < config->output_count; i++) {
        struct output *output = config->outputs[i];
        const char *workers = get_property("workers", output);
        output->workers_wanted = workers == NULL ? 0 : atoi(workers);
        if (!posing && output->workers_wanted == 0) {
            output->workers_wanted = 1;
        }
        memcpy(argument, (void *[]){"kafka_go", api, output, &output->context}, sizeof argument);
        if (init(argument) != FLB_OK) {
            return false;
        }
        start_workers(output);
    }
    for (int i = 0; i < config->output_count; i++) {
        pre_run(true);
    }
    return true;
}

// A flush that is asleep on the engine's thread is left so, as it is by Fluent Bit when Grace ends.
static void stop_outputs(struct config *config) {
    pthread_mutex_lock(&lock);
    config->stop_at = now_ms() + GRACE_MS;
    pthread_mutex_unlock(&lock);
    int (*exit_with_context)(void *) = dlsym(plugin, "FLBPluginExitCtx");
    for (int i = 0; i < config->output_count; i++) {
        struct output *output = config->outputs[i];
        for (int worker = 0; worker < output->worker_count; worker++) {
            pthread_join(output->workers[worker], NULL);
        }
        exit_with_context(output->context.remote); // null if it never started
    }
}

// Reports whether the chunk was a command. That of a reload holds the new arguments, each ended by a zero byte.
static bool obey(struct config *config, const char *tag, char *data, uint32_t size) {
    if (strcmp(tag, "test_host_reload") == 0) {
        char **arguments = calloc(MAX_ARGUMENTS + 1, sizeof *arguments);
        for (size_t count = 0, at = 0; at < size && count < MAX_ARGUMENTS; at += strlen(data + at) + 1) {
            arguments[count++] = data + at;
        }
        config->next = load_config(arguments);
        return true;
    }
    if (strcmp(tag, "test_host_abandon_reload") == 0) {
        unregister_plugin(register_plugin());
        fprintf(stderr, "[ host] Reloading is halted\n");
        return true;
    }
    if (strcmp(tag, "test_host_use_sigaction") == 0) {
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = abort_on_fault}, NULL);
        fprintf(stderr, "[ host] replaced the handler for faults\n");
        return true;
    }
    return false;
}

// Returns false at the end of the input.
static bool read_chunk(struct config *config) {
    uint32_t sizes[2];
    if (fread(sizes, sizeof sizes, 1, stdin) != 1) {
        return false;
    }
    char *tag = calloc(sizes[0] + 1, 1), *data = calloc(sizes[1] + 1, 1);
    if (fread(tag, 1, sizes[0], stdin) != sizes[0] || fread(data, 1, sizes[1], stdin) != sizes[1]) {
        return false;
    }
    if (obey(config, tag, data, sizes[1])) {
        return true;
    }
    for (int i = 0; i < config->output_count; i++) {
        struct task *task = malloc(sizeof *task);
        *task = (struct task){.output = config->outputs[i], .tag = tag, .data = data, .size = sizes[1]};
        enqueue(task);
    }
    return true;
}

static void flush_outputs_without_workers(struct config *config) {
    for (int i = 0; i < config->output_count; i++) {
        bool stop;
        struct task *task;
        while (config->outputs[i]->worker_count == 0 && (task = dequeue(config->outputs[i], &stop)) != NULL) {
            run_as_coroutine(flush, task);
        }
    }
}

// Each configuration runs on a new thread, as in Fluent Bit.
static void *run_engine(void *argument) {
    struct config *config = library.config = argument;
    config->failed = !start_outputs(config);
    if (!config->failed) {
        fprintf(stderr, "[ host] started\n");
        while (config->next == NULL && (!run_loop_once(STDIN_FILENO) || read_chunk(config))) {
            flush_outputs_without_workers(config);
        }
    }
    stop_outputs(config);
    return NULL;
}

int main(int argc, char **argv) {
    setvbuf(stdin, NULL, _IONBF, 0); // so that poll sees all that is unread
    install_handlers();
    posing = argc > 3 && strcmp(argv[2], "-v") == 0;
    set_version(posing ? argv[3] : "5.1.1");
    if (argc < 2 || (plugin = dlopen(argv[1], RTLD_LAZY)) == NULL) {
        fprintf(stderr, "cannot load the plugin: %s\n", dlerror());
        return 2;
    }
    bool failed = false;
    for (struct config *config = load_config(argv + 2); config != NULL; config = config->next) {
        pthread_t engine;
        pthread_create(&engine, NULL, run_engine, config);
        pthread_join(engine, NULL);
        unregister_plugin(config->definition);
        failed = config->failed;
    }
    return failed;
}
