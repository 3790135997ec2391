#include "cache/manifest_files.h"

#include "base/file.h"
#include "base/intern.h"
#include "decode/decode.h"
#include "policy/model/memory.h"
#include "store_state.h"

struct destination {
    struct snapshot *snapshot;
    struct namespace_limits *limits;
    const char *namespace_name;
};

/* KIND_COUNT for any other. */
static enum object_kind claim_kind_of(const struct dump_item *item)
{
    if (strcasecmp(item->kind, "ResourceClaim") == 0) {
        return KIND_RESOURCE_CLAIM;
    }
    return strcasecmp(item->kind, "ResourceClaimTemplate") == 0 ? KIND_CLAIM_TEMPLATE : KIND_COUNT;
}

/* A claim that exists keeps its devices. */
static bool add_claim(const struct destination *to, enum object_kind kind,
                      const struct dump_item *item, struct error *error)
{
    struct object_meta *object = (struct object_meta *)object_decode(kind, item->object, error);
    if (!object) {
        return FAIL(error, "%s:%zu: %s", item->path, item->line, error->text);
    }
    if (to->namespace_name && !json_string(json_object(item->object, "metadata"), "namespace")) {
        intern_release(object->namespace_name);
        object->namespace_name = intern(to->namespace_name);
    }
    if (kind == KIND_CLAIM_TEMPLATE || !object_table_find(to->snapshot->objects[kind], *object)) {
        table_put(to->snapshot, kind, object, 0);
    }
    counted_release(object);
    return true;
}

static bool add_dependency(void *context, const struct dump_item *item, struct error *error)
{
    const struct destination *to = context;
    const enum object_kind kind = claim_kind_of(item);

    if (limit_kind_named(item->kind) != LIMIT_KIND_COUNT) {
        namespace_limits_add_new(to->limits, item, to->namespace_name);
    } else if (strcasecmp(item->kind, "DeviceClass") == 0) {
        /* The nodes were read without it, so its claims stay unevaluated. But it is not missing. */
        to->snapshot->read_kinds &= ~BIT(KIND_DEVICE_CLASS);
    }
    return kind == KIND_COUNT || add_claim(to, kind, item, error);
}

/* Most files need not be parsed twice. */
static bool may_have_dependencies(const char *text)
{
    static const char *const kinds[] = {"ResourceClaim", "DeviceClass",   "LimitRange",
                                        "ResourceQuota", "PriorityClass", "RuntimeClass"};

    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcasestr(text, kinds[i])) {
            return true;
        }
    }
    return false;
}

static bool visit_file(const struct manifest_files *files, size_t index, struct dump_hook hook,
                       struct error *error)
{
    return dump_parse(dump_name(files->paths->items[index]), buffer_span(&files->texts[index]),
                      hook.visit, hook.context, error);
}

bool manifest_files_read(struct manifest_files *files, const struct names *paths,
                         const struct snapshot *snapshot, struct namespace_limits *limits,
                         const char *namespace_name, struct error *error)
{
    struct destination to = {(struct snapshot *)snapshot, limits, namespace_name};
    bool read = true;

    *files = (struct manifest_files){paths, NEW(struct buffer, paths->count)};
    for (size_t i = 0; read && i < paths->count; i++) {
        files->texts[i].limit = (size_t)snapshot_config(snapshot)->limits.snapshot_bytes;
        read = file_read_text(paths->items[i], &files->texts[i], error) &&
               (!may_have_dependencies(buffer_text(&files->texts[i])) ||
                visit_file(files, i, (struct dump_hook){add_dependency, &to}, error));
    }
    return read;
}

static bool visit_other(void *context, const struct dump_item *item, struct error *error)
{
    const struct dump_hook *hook = context;

    return claim_kind_of(item) != KIND_COUNT || hook->visit(hook->context, item, error);
}

bool manifest_files_visit(const struct manifest_files *files, struct dump_hook hook,
                          struct error *error)
{
    bool visited = true;

    for (size_t i = 0; visited && i < files->paths->count; i++) {
        visited = visit_file(files, i, (struct dump_hook){visit_other, &hook}, error);
    }
    return visited;
}

void manifest_files_free(struct manifest_files *files)
{
    for (size_t i = 0; i < files->paths->count; i++) {
        buffer_free(&files->texts[i]);
    }
    free(files->texts);
}
