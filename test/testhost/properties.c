// Keeps an output's properties as Fluent Bit does: in a ring of links, with each key's length in front of it.
#include <strings.h>

#include "host.h"

// It is like struct flb_kv.
struct property {
    const char *key, *value;
    struct link link;
};

// It is like struct flb_sds.
struct text {
    uint64_t length, capacity;
    char bytes[];
};

void properties_link(struct output *output) {
    struct link *list = &output->properties;
    *list = (struct link){list, list};
    for (int i = 0; i < output->section.count; i++) {
        const char *written = output->section.properties[i];
        if (strncmp(written, "test_host_", strlen("test_host_")) == 0) {
            continue;
        }
        size_t length = strcspn(written, "=");
        struct text *key = calloc(1, sizeof *key + length + 1);
        key->length = length;
        struct property *property = malloc(sizeof *property);
        memcpy(key->bytes, written, length);
        *property = (struct property){key->bytes, written + length + 1, {list->previous, list}};
        list->previous->next = &property->link;
        list->previous = &property->link;
    }
}

const char *properties_get(const char *key, struct output *output) {
    for (struct link *link = output->properties.next; link != &output->properties; link = link->next) {
        struct property *property = (void *)((char *)link - offsetof(struct property, link));
        const struct text *name = (const void *)(property->key - offsetof(struct text, bytes));
        if (name->length == strlen(key) && strcasecmp(name->bytes, key) == 0) {
            return property->value;
        }
    }
    return NULL;
}
