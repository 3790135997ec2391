/* The ports that a pod takes on its node. */
#include <stdio.h>
#include <stdlib.h>

#include "base/intern.h"
#include "decoder.h"

enum {
    /* Each is compared with every port on a node. */
    MAX_HOST_PORTS = 4096,
};

/* With hostNetwork the API server fills hostPort in, but a manifest has not been through it. */
static void add_ports(struct buffer *list, const cJSON *container, bool uses_host_network)
{
    const cJSON *ports = json_array(container, "ports");
    const cJSON *json = NULL;

    cJSON_ArrayForEach(json, ports) {
        const char *protocol = json_string(json, "protocol");
        const char *address = json_string(json, "hostIP");
        int64_t number = json_integer(json, "hostPort", 0);
        struct host_port port = {0};

        if (number == 0 && uses_host_network) {
            number = json_integer(json, "containerPort", 0);
        }
        if (number > 0 && number <= UINT16_MAX) {
            port.port = (int32_t)number;
            snprintf(port.protocol, sizeof port.protocol, "%s",
                     protocol && *protocol ? protocol : "TCP");
            snprintf(port.host_ip, sizeof port.host_ip, "%s",
                     address && !same_text(address, "0.0.0.0") ? address : "");
            buffer_append(list, &port, sizeof port);
        }
    }
}

const struct host_ports *host_ports_decode(const cJSON *spec)
{
    const cJSON *init_containers = json_array(spec, "initContainers");
    const cJSON *containers = json_array(spec, "containers");
    const cJSON *container = NULL;
    bool uses_host_network = json_is_true(spec, "hostNetwork");
    struct buffer list = {.limit = MAX_HOST_PORTS * sizeof(struct host_port)};

    cJSON_ArrayForEach(container, init_containers) {
        if (json_string_is(container, "restartPolicy", "Always")) {
            add_ports(&list, container, uses_host_network);
        }
    }
    cJSON_ArrayForEach(container, containers) {
        add_ports(&list, container, uses_host_network);
    }
    if (list.length == 0) {
        return NULL;
    }
    size_t size = sizeof(struct host_ports) + list.length;
    struct host_ports *draft = new_items(1, size);

    draft->count = list.length / sizeof *draft->items;
    memcpy(draft->items, list.data, list.length);
    const struct host_ports *ports = intern_bytes(draft, size);
    free(draft);
    buffer_free(&list);
    return ports;
}
