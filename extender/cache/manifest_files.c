#include "cache/manifest_files.h"

#include "base/file.h"
#include "base/intern.h"
#include "decode/decode.h"
#include "policy/model/memory.h"
#include "store_state.h"

struct destination {
    struct snapshot *snapshot;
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
static bool add_claim(void *context, const struct dump_item *item, struct error *error)
{
    const struct destination *to = context;
    const enum object_kind kind = claim_kind_of(item);

    /* The nodes have been read without this class, so the most that we can do is not to miss it. */
    if (strcasecmp(item->kind, "DeviceClass") == 0) {
        to->snapshot->read_kinds &= ~BIT(KIND_DEVICE_CLASS);
    }
    if (kind == KIND_COUNT) {
        return true;
    }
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

static bool visit_file(const struct manifest_files *files, size_t index, struct dump_hook hook,
                       struct error *error)
{
    return dump_parse(dump_name(files->paths->items[index]), buffer_span(&files->texts[index]),
                      hook.visit, hook.context, error);
}

bool manifest_files_read(struct manifest_files *files, const struct names *paths,
                         const struct snapshot *snapshot, const char *namespace_name,
                         struct error *error)
{
    struct destination to = {(struct snapshot *)snapshot, namespace_name};
    bool read = true;

    *files = (struct manifest_files){paths, NEW(struct buffer, paths->count)};
    for (size_t i = 0; read && i < paths->count; i++) {
        files->texts[i].limit = (size_t)snapshot_config(snapshot)->limits.snapshot_bytes;
        read = file_read_text(paths->items[i], &files->texts[i], error) &&
               (!strcasestr(buffer_text(&files->texts[i]), "ResourceClaim") ||
                visit_file(files, i, (struct dump_hook){add_claim, &to}, error));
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
