// A stand-in for Fluent Bit. It loads a Go output through the same C interface, and has the internals that the plugin
// looks up: coroutines, event loops, workers, metrics and the engine's state.
//
//   test-host PLUGIN.so VERSION METRICS_FILE [key=value...] [-o key=value...]...
//
// It poses as that version of Fluent Bit, faults included; 0.0.0 stands for one that is unknown. The keys before the
// first output are flush and grace, in seconds, and storage.type. Chunks come from standard input, as input.c
// describes, and every output gets every chunk of a type that the plugin has registered for. The end of the input
// stops the host.
#include "host.h"

int main(int argc, char **argv) {
    if (argc < 4) {
        fprintf(stderr, "usage: test-host PLUGIN.so VERSION METRICS_FILE [key=value...] [-o key=value...]...\n");
        return 2;
    }
    setvbuf(stdin, NULL, _IONBF, 0); // The event loop must see all that is unread.
    signals_install();
    version_set(argv[2]);
    metrics_path = argv[3];
    plugin_open(argv[1]);

    // Each configuration runs on a new thread, as in Fluent Bit.
    bool failed = false;
    for (struct config *config = config_load(argv + 4); config != NULL; config = config->next) {
        pthread_t engine;
        pthread_create(&engine, NULL, engine_run, config);
        pthread_join(engine, NULL);
        plugin_unregister(config->definition);
        failed = config->failed;
    }
    return failed;
}
