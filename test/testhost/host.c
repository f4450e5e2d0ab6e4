// A stand-in for Fluent Bit: it loads a Go output through the same C interface.
//
//   host PLUGIN.so [-o key=value...]...
//
// Standard input is chunks, each as a 32-bit tag length, a 32-bit size, the tag and the bytes. Every
// output gets every chunk, on `workers` threads. When input ends, retries go on for a second.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { FLB_ERROR, FLB_OK, FLB_RETRY };
enum { MAX_OUTPUTS = 16, MAX_WORKERS = 16, RETRY_MS = 200, GRACE_MS = 1000, OLDEST_DEFINITION = 32 };

struct task {
    char *tag, *data;
    uint32_t size;
    int retries;
    long due;
    struct task *next;
};

struct output {
    char **properties;
    int property_count;
    bool unlimited_retries;
    struct { void *remote; } context;
    struct task *tasks;
    pthread_t workers[MAX_WORKERS];
    int worker_count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long stop_at;
static void *plugin;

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

// Found by the plugin with dlsym, as in Fluent Bit.
int flb_output_set_property(struct output *output, const char *key, const char *value) {
    output->unlimited_retries = strcmp(key, "retry_limit") == 0 && strcmp(value, "no_limits") == 0;
    return 0;
}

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

static void enqueue(struct output *output, struct task *task) {
    pthread_mutex_lock(&lock);
    struct task **end = &output->tasks;
    while (*end != NULL) {
        end = &(*end)->next;
    }
    task->next = NULL;
    *end = task;
    pthread_mutex_unlock(&lock);
}

// Returns the first task that is due, or null when it is time to stop.
static struct task *dequeue(struct output *output) {
    for (;; usleep(2000)) {
        pthread_mutex_lock(&lock);
        bool stop = stop_at != 0 && (output->tasks == NULL || now_ms() > stop_at);
        struct task **due = &output->tasks;
        while (*due != NULL && ((*due)->due > now_ms() || (stop && (*due)->retries > 0))) {
            due = &(*due)->next;
        }
        struct task *task = *due;
        if (task != NULL) {
            *due = task->next;
        }
        pthread_mutex_unlock(&lock);
        if (task != NULL || stop) {
            return task;
        }
    }
}

static void abort_on_fault(int number) { abort(); }

static void *work(void *argument) {
    static const char *names[] = {"FLB_ERROR", "FLB_OK", "FLB_RETRY"};
    struct output *output = argument;
    int (*flush_with_context)(void *, void *, size_t, char *) = dlsym(plugin, "FLBPluginFlushCtx");
    int (*flush)(void *, size_t, char *) = dlsym(plugin, "FLBPluginFlush");
    bool sole = get_property("test_host_without_context", output) != NULL;
    for (struct task *task; (task = dequeue(output)) != NULL;) {
        // The plugin gets a copy that is wiped afterwards, since it may not keep either.
        char *data = memcpy(malloc(task->size + 1), task->data, task->size), *tag = strdup(task->tag);
        int result = sole ? flush(data, task->size, tag) : flush_with_context(output->context.remote, data, task->size, tag);
        explicit_bzero(data, task->size);
        explicit_bzero(tag, strlen(tag));
        free(data);
        free(tag);
        struct sigaction on_fault;
        sigaction(SIGSEGV, NULL, &on_fault);
        if (on_fault.sa_handler == abort_on_fault) {
            fprintf(stderr, "[ host] Go's handler for faults was not restored\n");
            abort();
        }
        fprintf(stderr, "[ host] %s\n", names[result]);
        if (result == FLB_RETRY && (task->retries++ == 0 || output->unlimited_retries)) {
            task->due = now_ms() + RETRY_MS;
            enqueue(output, task);
        } else if (result != FLB_OK) {
            fprintf(stderr, "[ host] chunk cannot be retried\n");
        }
    }
    return NULL;
}

// The definition has the size that the oldest hosts give it, and ends at a page that faults.
static bool register_plugin(void) {
    long page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + page, page, PROT_NONE);
    struct { int type, proxy, flags; char *name, *description; } *definition = (void *)(pages + page - OLDEST_DEFINITION);
    int (*register_)(void *) = dlsym(plugin, "FLBPluginRegister");
    return register_(definition) == 0 && definition->type == 2 && definition->proxy == 11 && strcmp(definition->name, "kafka_go") == 0;
}

static bool start(struct output *output) {
    static void *api[] = {get_property, NULL, NULL, NULL, log_print, NULL, log_check};
    static void *argument[4]; // reused for every instance
    int (*init)(void *) = dlsym(plugin, "FLBPluginInit");
    memcpy(argument, (void *[]){"kafka_go", api, output, &output->context}, sizeof argument);
    if (init(argument) != FLB_OK) {
        return false;
    }
    const char *workers = get_property("workers", output);
    do {
        pthread_create(&output->workers[output->worker_count++], NULL, work, output);
    } while (workers != NULL && output->worker_count < atoi(workers) && output->worker_count < MAX_WORKERS);
    return true;
}

static void read_chunks(struct output *outputs, int count) {
    for (uint32_t sizes[2]; fread(sizes, sizeof sizes, 1, stdin) == 1;) {
        char *tag = calloc(sizes[0] + 1, 1), *data = malloc(sizes[1] + 1);
        if (fread(tag, 1, sizes[0], stdin) != sizes[0] || fread(data, 1, sizes[1], stdin) != sizes[1]) {
            return;
        }
        for (int i = 0; i < count; i++) {
            struct task *task = malloc(sizeof *task);
            *task = (struct task){.tag = tag, .data = data, .size = sizes[1]};
            enqueue(&outputs[i], task);
        }
    }
}

int main(int argc, char **argv) {
    static struct output outputs[MAX_OUTPUTS];
    int count = 0;
    for (int i = 2; i < argc && count < MAX_OUTPUTS; i++) {
        if (strcmp(argv[i], "-o") == 0) {
            outputs[count++].properties = &argv[i + 1];
        } else if (count > 0) {
            outputs[count - 1].property_count++;
        }
    }
    if (argc < 2 || (plugin = dlopen(argv[1], RTLD_LAZY)) == NULL || !register_plugin()) {
        fprintf(stderr, "cannot load the plugin: %s\n", dlerror());
        return 2;
    }
    bool started = true;
    for (int i = 0; i < count && started; i++) {
        started = start(&outputs[i]);
    }
    if (started) {
        signal(SIGSEGV, abort_on_fault); // as Fluent Bit does again on SIGHUP and SIGCONT
        fprintf(stderr, "[ host] started\n");
        read_chunks(outputs, count);
    }
    pthread_mutex_lock(&lock);
    stop_at = now_ms() + GRACE_MS;
    pthread_mutex_unlock(&lock);
    int (*exit_with_context)(void *) = dlsym(plugin, "FLBPluginExitCtx");
    for (int i = 0; i < count; i++) {
        for (int worker = 0; worker < outputs[i].worker_count; worker++) {
            pthread_join(outputs[i].workers[worker], NULL);
        }
        exit_with_context(outputs[i].context.remote); // null if it never started
    }
    return !started;
}
