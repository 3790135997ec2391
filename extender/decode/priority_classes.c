/* PriorityClasses, as the Priority plugin applies them. */
#include "decoder.h"
#include "json_edit.h"
#include "new_pod.h"

struct priority_class {
    struct priority_class *next;
    const char *name;
    int64_t value;
    bool is_default;
};

void priority_class_add(struct namespace_limits *limits, const cJSON *object)
{
    struct priority_class *class = ARENA_NEW(&limits->arena, struct priority_class, 1);

    *class = (struct priority_class){
        .next = limits->priority_classes,
        .name = arena_strdup(&limits->arena, namespaced_meta_of(object).name),
        .value = json_integer(object, "value", 0),
        .is_default = json_is_true(object, "globalDefault"),
    };
    limits->priority_classes = class;
}

/* For no name, the default one. If there are several, that is the lowest. */
static const struct priority_class *find_class(const struct namespace_limits *limits,
                                               const char *name)
{
    const struct priority_class *found = NULL;

    for (const struct priority_class *each = limits->priority_classes; each; each = each->next) {
        if ((name ? same_text(each->name, name) : each->is_default) &&
            (!found || each->value < found->value)) {
            found = each;
        }
    }
    return found;
}

/* A pod that has its priority is a copy of one that was admitted. */
void priority_classes_apply(const struct namespace_limits *limits, struct new_pod *pod)
{
    const cJSON *spec = json_object(pod->json, "spec");
    const char *name = copy_text(pod->arena, json_string(spec, "priorityClassName"));
    const struct priority_class *class = find_class(limits, name);

    if (class && !json_get(spec, "priority")) {
        const cJSON priority = {.type = cJSON_Number, .valuedouble = (double)class->value};
        const cJSON named = {.type = cJSON_String, .valuestring = (char *)class->name};

        new_pod_set(pod, "priority", &priority);
        new_pod_set(pod, "priorityClassName", &named);
    } else if (!class && name && limits->knows[LIMIT_PRIORITY_CLASS]) {
        new_pod_refuse(pod, "its PriorityClass %s does not exist", name);
    } else {
        pod->has_unread_class |= !class && name;
    }
}
