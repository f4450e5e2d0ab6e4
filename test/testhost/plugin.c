// Calls the plugin's entry points, and gives it the API table.
#include <dlfcn.h>
#include <sys/mman.h>

#include "host.h"

// It is like struct flb_plugin_proxy_def.
struct definition {
    int type, proxy, flags;
    char *name, *description;
    int event_type;
    void *keys;
};

enum { PROXY_OUTPUT = 2, PROXY_GOLANG = 11 };

static void *library;

void plugin_open(const char *path) {
    library = dlopen(path, RTLD_LAZY);
    if (library == NULL) {
        fprintf(stderr, "cannot load the plugin: %s\n", dlerror());
        exit(2);
    }
}

static bool has_event_type(void) { return version >= 40203; }

// The definition has the size that the host's version gives it, and ends at a page that faults.
struct definition *plugin_register(void) {
    long page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + page, page, PROT_NONE);
    bool has_keys = version >= 50101;
    size_t size = has_keys           ? sizeof(struct definition)
                  : has_event_type() ? offsetof(struct definition, keys)
                                     : offsetof(struct definition, event_type);
    struct definition *definition = (void *)(pages + page - size);
    int (*register_plugin)(void *) = dlsym(library, "FLBPluginRegister");
    int result = register_plugin(definition);
    if (result != 0 || definition->type != PROXY_OUTPUT || definition->proxy != PROXY_GOLANG ||
        strcmp(definition->name, "kafka_go") != 0) {
        fprintf(stderr, "the plugin did not register as the Go output kafka_go\n");
        exit(2);
    }
    if (has_keys && definition->keys != NULL) {
        fprintf(stderr, "[ host] the plugin listed its keys\n");
    }
    return definition;
}

// A plugin that names no event types gets logs.
bool plugin_takes(const struct definition *definition, int event_type) {
    int taken = has_event_type() && definition->event_type != 0 ? definition->event_type : FLB_OUTPUT_LOGS;
    return (taken & event_type) != 0;
}

void plugin_unregister(struct definition *definition) {
    void (*unregister)(void *) = dlsym(library, "FLBPluginUnregister");
    if (unregister != NULL) {
        unregister(definition);
    }
}

void *flb_output_get_cmt_instance(struct output *output) {
    return section_get(&output->section, "test_host_without_metrics") == NULL ? output : NULL;
}

bool plugin_init(struct output *output) {
    static void *api[] = {properties_get, NULL, flb_output_get_cmt_instance, NULL, log_print, NULL, log_check};
    static void *argument[4]; // Fluent Bit too reuses it for every instance.
    memcpy(argument, (void *[]){"kafka_go", api, output, &output->context}, sizeof argument);
    properties_link(output);
    int (*init)(void *) = dlsym(library, "FLBPluginInit");
    return init(argument) == FLB_OK;
}

void plugin_pre_run(void) {
    int (*pre_run)(int) = dlsym(library, "FLBPluginOutputPreRun");
    pre_run(true);
}

int plugin_flush(struct output *output, char *data, size_t size, char *tag) {
    if (section_get(&output->section, "test_host_without_context") != NULL) {
        int (*flush_sole_output)(void *, size_t, char *) = dlsym(library, "FLBPluginFlush");
        return flush_sole_output(data, size, tag);
    }
    int (*flush)(void *, void *, size_t, char *) = dlsym(library, "FLBPluginFlushCtx");
    return flush(output->context.remote, data, size, tag);
}

// The context is null if the output never started.
void plugin_exit(struct output *output) {
    int (*exit_output)(void *) = dlsym(library, "FLBPluginExitCtx");
    exit_output(output->context.remote);
}
