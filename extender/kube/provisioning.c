#include "kube/provisioning.h"

#include "kube/informer.h"

struct listing {
    struct provisioning *provisioning;
    const char *kind;
};

static void take_item(void *context, const cJSON *object)
{
    const struct listing *listing = context;

    provisioning_add(listing->provisioning, listing->kind, object);
}

/* Part of a list is still true. */
static void list(struct listing listing, struct kube_client *client,
                 struct kube_collection collection)
{
    const struct kube_sink sink = {&listing, .list_item = take_item};
    struct error ignored;

    kube_list(client, &collection, &sink, &ignored);
}

void scale_ups_list(struct provisioning *provisioning, struct kube_client *client,
                    const char *namespace_name, const char *pod_uid)
{
    const char *selector = arena_printf(&provisioning->arena, "involvedObject.uid=%s", pod_uid);
    struct buffer path = {0};

    buffer_puts(&path, "/api/v1/namespaces/");
    kube_url_escape(&path, namespace_name);
    buffer_puts(&path, "/events");
    list((struct listing){provisioning, "Event"}, client,
         (struct kube_collection){"events", buffer_text(&path), .field_selector = selector});
    buffer_free(&path);
}

void device_plugins_list(struct provisioning *provisioning, struct kube_client *client)
{
    list((struct listing){provisioning, "DaemonSet"}, client,
         (struct kube_collection){"daemonsets", .path = "/apis/apps/v1/daemonsets"});
}
