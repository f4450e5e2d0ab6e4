// The entry points that must run some C before or between their calls into Go (host.go).
#include <unistd.h>

#include "_cgo_export.h"

static pid_t loaded_by;

__attribute__((constructor)) static void note_process(void) { loaded_by = getpid(); }

int FLBPluginInit(struct host_init *init) {
    // A fork leaves Go's threads behind, and the first call into Go would hang.
    if (getpid() != loaded_by) {
        host_log(host_output_of(init), 1,
                 "[output:kafka_go] Fluent Bit forked after loading this plugin, which a Go plugin cannot survive. "
                 "Set Daemon Off, and let systemd or the container run it in the foreground");
        return HOST_ERROR;
    }
    engine_note_thread();
    return kafkaGoInit(init);
}

int FLBPluginFlushCtx(uintptr_t context, void *data, size_t size, char *tag) {
    return flush_chunk(context, data, size, tag);
}

int FLBPluginFlush(void *data, size_t size, char *tag) { return FLBPluginFlushCtx(0, data, size, tag); }

// The context is null for an instance that never started.
int FLBPluginExitCtx(uintptr_t context) {
    if (context != 0) {
        kafkaGoExit(context);
    }
    return 1;
}

int FLBPluginExit(void) {
    if (getpid() == loaded_by) {
        kafkaGoExit(0);
    }
    return 1;
}

void FLBPluginUnregister(void *definition) {
    if (getpid() == loaded_by) {
        kafkaGoUnregister(definition);
    }
}
