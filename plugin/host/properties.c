// Lists an output's keys. Fluent Bit offers only to look one up, which hides a mistyped key and all of a YAML list
// but its first item.
#include "host.h"

// struct mk_list.
struct link {
    struct link *previous, *next;
};

// struct flb_kv.
struct property {
    const char *key, *value;
    struct link link;
};

// The place of the list in an instance depends on how the host was built. So the host is asked to look a key up in a
// mock instance, whose every word leads to a property of that key. The value that it returns tells which word it read.
static struct link *find_list(struct host_output output) {
    enum { WORDS = 2048 }; // That is several times the size of an instance.
    static const struct {
        uint64_t length, capacity;
        char text[2];
    } key = {1, 1, "k"}; // struct flb_sds.
    struct {
        struct link *instance[WORDS];
        struct property properties[WORDS];
    } *mock = calloc(1, sizeof *mock);
    if (mock == NULL) {
        return NULL;
    }
    for (int i = 0; i < WORDS; i++) {
        char *list_if_this_word = (char *)output.instance + i * sizeof(void *) - offsetof(struct link, next);
        mock->properties[i] = (struct property){.key = key.text, .value = list_if_this_word};
        mock->instance[i] = &mock->properties[i].link;
    }
    struct link *list = (struct link *)output.api->output_get_property(key.text, mock->instance);
    free(mock);
    return list;
}

struct host_properties properties_of(struct host_output output) {
    struct link *list = find_list(output);
    return (struct host_properties){.list = list, .at = list};
}

bool properties_next(struct host_properties *properties) {
    properties->at = ((struct link *)properties->at)->next;
    if (properties->at == properties->list) {
        return false;
    }
    struct property *property = (void *)((char *)properties->at - offsetof(struct property, link));
    properties->key = property->key;
    properties->value = property->value;
    return true;
}
