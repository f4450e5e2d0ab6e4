// Reads chunks from standard input. Each is a 32-bit tag length, a 32-bit size, the tag and the bytes.
// The tags in obey are commands instead.
#include "host.h"

static struct event input;

// The chunk holds the new configuration's arguments, each ended by a zero byte.
static void begin_reload(struct config *config, struct chunk *chunk) {
    char **arguments = calloc(chunk->size + 1, sizeof *arguments);
    for (size_t count = 0, at = 0; at < chunk->size; at += strlen(chunk->data + at) + 1) {
        arguments[count++] = chunk->data + at;
    }
    config->next = config_load(arguments);
    config->is_ingestion_active = 0;
}

// Reports whether the chunk was a command.
static bool obey(struct config *config, struct chunk *chunk) {
    if (strcmp(chunk->tag, "test_host_reload") == 0) {
        begin_reload(config, chunk);
    } else if (strcmp(chunk->tag, "test_host_abandon_reload") == 0) {
        plugin_unregister(plugin_register());
        fprintf(stderr, "[ host] Reloading is halted\n");
    } else if (strcmp(chunk->tag, "test_host_use_sigaction") == 0) {
        signals_replace_fault_handler();
        fprintf(stderr, "[ host] replaced the handler for faults\n");
    } else {
        return false;
    }
    return true;
}

// Returns null at the end of the input.
static struct chunk *read_chunk(void) {
    uint32_t sizes[2];
    if (fread(sizes, sizeof sizes, 1, stdin) != 1) {
        return NULL;
    }
    struct chunk *chunk = malloc(sizeof *chunk);
    *chunk = (struct chunk){.tag = calloc(sizes[0] + 1, 1), .data = calloc(sizes[1] + 1, 1), .size = sizes[1]};
    bool whole = fread(chunk->tag, 1, sizes[0], stdin) == sizes[0] &&
                     fread(chunk->data, 1, sizes[1], stdin) == sizes[1];
    return whole ? chunk : NULL;
}

static bool starts_with(const struct chunk *chunk, const char *start) {
    return strncmp(chunk->data, start, strlen(start)) == 0;
}

// Fluent Bit knows a chunk's type from its input. Here it is told by how cmetrics and ctraces start a context.
static int event_type_of(const struct chunk *chunk) {
    if (starts_with(chunk, "\x82\xa4" "meta")) {
        return FLB_OUTPUT_METRICS;
    }
    return starts_with(chunk, "\x81\xad" "resourceSpans") ? FLB_OUTPUT_TRACES : FLB_OUTPUT_LOGS;
}

static int on_readable(struct event *event) {
    struct config *config = event->data;
    struct chunk *chunk = read_chunk();
    if (chunk == NULL) {
        config->is_ingestion_active = 0;
    } else if (!plugin_takes(config->definition, event_type_of(chunk))) {
        fprintf(stderr, "[ host] a chunk has no route\n");
    } else if (!obey(config, chunk)) {
        tasks_add_chunk(chunk);
    }
    return 0;
}

void input_start(struct config *config) {
    input = (struct event){.fd = STDIN_FILENO, .data = config, .handler = on_readable};
    loop_add(&input);
}

void input_stop(void) { loop_remove(&input); }
