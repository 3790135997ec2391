/* Is the use of the GPUs measured, and does it show a card that pods should avoid? */
#include "base/counted.h"
#include "base/http_status.h"
#include "check.h"
#include "services.h"

static void suggest(struct check *check, const struct likely_service *best)
{
    skip(check,
         say(check,
             "no Prometheus is set, so nodes are ranked by counting pods; %s looks like one%s",
             best->url, best->next ? say(check, ", and so does %s", best->next->url) : ""),
         say(check,
             "set prometheus.url: %s in the chart or the config, and give commands --prometheus "
             "%s%s",
             best->url, best->proxy_url, best->note));
}

static void look_for_prometheus(struct check *check, const struct facts *facts)
{
    struct kube_client *client = facts->request->client;
    struct likely_service *services = facts->services;
    const char *why = "no Service looks like one";
    struct error error;

    if (client) {
        const int status = services_list(
            check->arena, client, (size_t)facts->config->limits.object_bytes, &services, &error);

        if (status != HTTP_OK) {
            why =
                status == HTTP_FORBIDDEN ? "you may not list services to look for one" : error.text;
        }
    } else {
        why = "the snapshot has no Service that looks like one";
    }
    if (services) {
        suggest(check, services);
    } else {
        skip(check, say(check, "no Prometheus is set, and %s", why),
             "pass --prometheus URL, or set prometheus.url, if one has dcgm-exporter's metrics");
    }
}

static const char *device_name(struct check *check, const struct node_info *node,
                               const struct measured_device *device)
{
    return say(check, "%s card %d", node->object->name, device->card);
}

static void report_taken(struct check *check, const struct node_info *node,
                         const struct measured_node *measured, const struct measured_device *device)
{
    const bool is_sure =
        device->pool < node->pool_count && (measured->traced_pools >> device->pool & 1);

    add_warning(
        check, "memory_taken",
        say(check, "%s (%s%s)", device_name(check, node, device), size_text(device->memory).text,
            is_sure ? "" : "; the card's number is uncertain, as not every pod's card is known"),
        "the memory of these cards is in use though no pod holds them, so they come last",
        "run nvidia-smi on the node, and end the process; a pod that sets "
        "NVIDIA_VISIBLE_DEVICES can use a card without asking for it");
}

static void report_suspects(struct check *check, const struct facts *facts,
                            const struct node_info *node, const struct measured_node *measured)
{
    for (size_t i = 0; measured && i < measured->device_count; i++) {
        const struct measured_device *device = &measured->devices[i];

        /* Without the pods, every card in use would seem to be taken. */
        if (device->is_taken && !facts->gaps[TOPIC_PODS].reason) {
            report_taken(check, node, measured, device);
        }
        if (device->fault) {
            add_warning(check, "hardware_fault",
                        say(check, "%s (%s)", device_name(check, node, device),
                            fault_text(device->fault).text),
                        "these cards have lately had a hardware fault, so they come last",
                        "drain the node, and reset the card or have it replaced; the kernel's log "
                        "has the details");
        }
    }
}

static void report_reading(struct check *check, const struct facts *facts,
                           const struct measurements *measurements, const char *failure_fix)
{
    if (measurements->has_failed) {
        add_warning(check, "prometheus_failed", NULL, say(check, "%s", measurements->problem),
                    failure_fix);
    } else if (measurements->problem) {
        add_warning(check, "measurements_missing", NULL, say(check, "%s", measurements->problem),
                    "check that dcgm-exporter runs on every GPU node, and that Prometheus scrapes "
                    "it; until then, those nodes are ranked by counting pods");
    }
    FOR_EACH_NODE(node, facts->cluster) {
        report_suspects(check, facts, node, measured_node_of(measurements, node));
    }
    if (measurements->measured_nodes == 0) {
        skip(check, "Prometheus answers, but there is no GPU node to measure",
             "run again once there is one");
    } else if (!lacks(check, facts, TOPIC_PODS)) {
        pass(check, say(check, "%zu GPU node%s measured, and no card is taken or faulty",
                        measurements->measured_nodes,
                        measurements->measured_nodes == 1 ? " is" : "s are"));
    }
}

/* An installed config is the cluster's text, and names its pods' files and addresses. So it makes
 * us read no file here, and call nothing but the API server. False if that leaves no way there. */
static bool settings_for(struct check *check, const struct facts *facts,
                         struct prometheus_settings *settings)
{
    const struct doctor_request *request = facts->request;
    struct config config = *facts->config;

    if (!request->config_is_given) {
        config.prometheus.token_file = config.prometheus.ca_file = "";
    }
    *settings = prometheus_settings_with(&config, request->prometheus);
    if (request->config_is_given || request->prometheus->url) {
        return true;
    }
    if (!text_starts_with(settings->url, SERVICE_SCHEME)) {
        settings->url = service_proxy_url(check->arena, settings->url);
    }
    return settings->url && request->client && !*facts->config->prometheus.token_file;
}

void check_measurements(struct check *check, const struct facts *facts)
{
    const struct doctor_request *request = facts->request;
    struct load_request load = {.cluster = request->client ? request->client : request->proxy};

    if (request->metrics && strstr(request->metrics, "\nslicewise_prometheus_up 0\n")) {
        add_warning(check, "server_cannot_read", request->server,
                    "the server cannot read Prometheus, and ranks nodes by counting pods",
                    "look for \"cannot read Prometheus\" in its log");
    }
    if (!*prometheus_settings_with(facts->config, request->prometheus).url) {
        look_for_prometheus(check, facts);
    } else if (!settings_for(check, facts, &load.settings)) {
        skip(check,
             say(check, "the installed config names %s, which is not tried from here",
                 facts->config->prometheus.url),
             "pass --prometheus URL, with any token file and CA that it needs");
    } else if (!lacks(check, facts, TOPIC_NODES)) {
        const struct measurements *measurements = load_read(&load, facts->cluster);

        report_reading(
            check, facts, measurements,
            say(check,
                "check that %s can be reached; without it, nodes are ranked by counting pods",
                load.settings.url));
        counted_release(measurements);
    }
}
