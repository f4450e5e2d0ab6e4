// Reads a configuration from arguments, and lets the plugin change an output's properties.
#include <strings.h>

#include "host.h"

const char *section_get(const struct section *section, const char *key) {
    size_t length = strlen(key);
    for (int i = 0; i < section->count; i++) {
        const char *property = section->properties[i];
        if (strncasecmp(property, key, length) == 0 && property[length] == '=') {
            return property + length + 1;
        }
    }
    return NULL;
}

double section_number(const struct section *section, const char *key, double otherwise) {
    const char *value = section_get(section, key);
    return value == NULL ? otherwise : atof(value);
}

static struct output *add_output(struct config *config, char **properties) {
    struct output *output = calloc(1, sizeof *output);
    output->config = config;
    output->section.properties = properties;
    snprintf(output->name, sizeof output->name, "kafka_go.%d", config->output_count);
    config->outputs[config->output_count++] = output;
    return output;
}

// The arguments end with a null pointer, and must outlive the configuration.
struct config *config_load(char **arguments) {
    struct config *config = calloc(1, sizeof *config);
    config->is_ingestion_active = config->is_running = 1;
    config->definition = plugin_register();
    config->service.properties = arguments;
    struct section *section = &config->service;
    for (; *arguments != NULL; arguments++) {
        if (strcmp(*arguments, "-o") != 0) {
            section->count++;
        } else if (config->output_count < MAX_OUTPUTS) {
            section = &add_output(config, arguments + 1)->section;
        } else {
            fprintf(stderr, "the test host takes at most %d outputs\n", MAX_OUTPUTS);
            exit(2);
        }
    }
    for (int i = 0; i < config->output_count; i++) {
        config->outputs[i]->workers_wanted = section_number(&config->outputs[i]->section, "workers", 0);
    }
    return config;
}

const char *flb_output_name(struct output *output) {
    const char *alias = section_get(&output->section, "alias");
    return alias == NULL ? output->name : alias;
}

int flb_output_set_property(struct output *output, const char *key, const char *value) {
    if (strcmp(key, "retry_limit") == 0) {
        output->unlimited_retries = strcmp(value, "no_limits") == 0;
    } else if (strcmp(key, "workers") == 0) {
        output->workers_wanted = atoi(value);
    }
    return 0;
}
