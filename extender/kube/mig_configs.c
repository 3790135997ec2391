#include "kube/mig_configs.h"

#include "base/http_status.h"
#include "decode/mig_configs.h"
#include "kube/informer.h"

static void take_map(void *configs, const cJSON *object)
{
    mig_configs_add_map(configs, object);
}

static void take_pod(void *configs, const cJSON *object)
{
    mig_configs_add_pod(configs, object);
}

static void end_list(void *context, bool complete)
{
    struct mig_configs *configs = context;

    configs->maps = complete ? configs->maps : NULL;
}

static bool list(struct kube_client *client, const char *namespace_name, const char *resource,
                 const struct kube_sink *sink, struct error *error)
{
    struct buffer path = {0};

    buffer_puts(&path, "/api/v1/namespaces/");
    kube_url_escape(&path, namespace_name);
    buffer_printf(&path, "/%s", resource);

    const struct kube_collection collection = {resource, .path = buffer_text(&path)};
    const int status = kube_list(client, &collection, sink, error);

    buffer_free(&path);
    return status == HTTP_OK;
}

bool mig_configs_list(struct mig_configs *configs, struct kube_client *client,
                      const char *namespace_name, struct error *error)
{
    return list(client, namespace_name, "pods",
                &(struct kube_sink){configs, take_pod, .list_end = end_list}, error) &&
           list(client, namespace_name, "configmaps",
                &(struct kube_sink){configs, take_map, .list_end = end_list}, error);
}
