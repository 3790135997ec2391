#include "policy/plan/changes.h"

void changes_put(struct change *changes, size_t *count, struct change change)
{
    size_t at = 0;

    while (at < *count &&
           !(changes[at].kind == change.kind && same_text(changes[at].key, change.key) &&
             same_text(changes[at].node, change.node))) {
        at++;
    }
    changes[at] = change;
    *count += at == *count;
}

/* A copy with room for one more item. */
static void *copy_items(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_calloc(arena, count + 1, size);

    return count > 0 ? memcpy(copy, items, count * size) : copy;
}

/* An empty value removes the annotation. */
static void annotate(struct arena *arena, struct pod *pod, const struct change *change)
{
    const struct labels *old = &pod->annotations;
    struct labels labels = {ARENA_NEW(arena, struct label, old->count + 1), 0};

    for (size_t i = 0; i < old->count; i++) {
        if (!same_text(old->items[i].key, change->key)) {
            labels.items[labels.count++] = old->items[i];
        }
    }
    if (*change->value) {
        labels.items[labels.count++] = (struct label){change->key, change->value};
    }
    labels_sort(&labels);
    pod->annotations = labels;
}

static void change_request(struct arena *arena, struct pod *pod, const struct change *change)
{
    pod->requests = copy_items(arena, pod->requests, pod->request_count, sizeof *pod->requests);
    for (size_t i = 0; i < pod->request_count; i++) {
        struct resource_request *wanted = &pod->requests[i];

        if (!same_text(wanted->resource, change->key)) {
            continue;
        }
        if (change->kind == CHANGE_RESOURCE) {
            wanted->resource = change->value;
        } else {
            wanted->units = min64(wanted->units, change->amount);
            wanted->container_units = min64(wanted->container_units, change->amount);
        }
    }
}

static void change_constraints(struct arena *arena, struct pod *pod, const struct change *change)
{
    struct constraints *own =
        copy_items(arena, pod->constraints, pod->constraints ? 1 : 0, sizeof *own);

    if (change->kind == CHANGE_SELECTOR) {
        *own = (struct constraints){.tolerations = own->tolerations,
                                    .toleration_count = own->toleration_count};
    } else {
        own->tolerations =
            copy_items(arena, own->tolerations, own->toleration_count, sizeof *own->tolerations);
        own->tolerations[own->toleration_count++] = (struct toleration){.taint = change->taint};
    }
    pod->constraints = own;
}

void pod_apply_change(struct arena *arena, struct pod *pod, const struct change *change)
{
    switch (change->kind) {
    case CHANGE_CPU:
        pod->cpu_milli = min64(pod->cpu_milli, change->amount);
        break;
    case CHANGE_MEMORY:
        pod->memory_bytes = min64(pod->memory_bytes, change->amount);
        break;
    case CHANGE_ANNOTATION:
    case CHANGE_MAX_SHARERS:
    case CHANGE_ACCEPT:
    case CHANGE_GPU_MEMORY:
        annotate(arena, pod, change);
        break;
    case CHANGE_RESOURCE:
    case CHANGE_GPUS:
        change_request(arena, pod, change);
        break;
    case CHANGE_TOLERATE:
    case CHANGE_SELECTOR:
        change_constraints(arena, pod, change);
        break;
    default:
        break;
    }
}

const struct node *node_uncordoned(struct arena *arena, const struct node *object)
{
    struct node *open = copy_items(arena, object, 1, sizeof *object);

    open->cordoned = false;
    open->taints = ARENA_NEW(arena, struct taint, object->taint_count + 1);
    open->taint_count = 0;
    for (size_t i = 0; i < object->taint_count; i++) {
        if (!same_text(object->taints[i].key, "node.kubernetes.io/unschedulable")) {
            open->taints[open->taint_count++] = object->taints[i];
        }
    }
    return open;
}
