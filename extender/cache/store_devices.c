#include "store_devices.h"

#include "decode/decode.h"
#include "policy/gpu/dra.h"

/* It keeps all that it borrows from. */
struct node_with_devices {
    struct node node; /* a shallow copy of the next */
    const struct node *decoded;
    struct node_devices devices;
    size_t slice_count;
    const struct object_meta *slices[];
};

static void destroy(void *object)
{
    struct node_with_devices *whole = object;

    for (size_t i = 0; i < whole->slice_count; i++) {
        counted_release(whole->slices[i]);
    }
    counted_release(whole->devices.classes);
    counted_release(whole->devices.taint_rules);
    node_devices_free(&whole->devices);
    node_release(whole->decoded);
}

const struct node *node_with_devices(const struct store *store, const struct node *object)
{
    const struct node *decoded =
        object->devices ? ((const struct node_with_devices *)object)->decoded : object;
    const struct object_table slices = node_slices(&store->view, object->name);
    struct node_devices devices;

    node_retain(decoded);
    if (!node_devices_read(&devices, &store->view, object->name)) {
        return decoded;
    }
    struct node_with_devices *whole =
        counted_new(sizeof *whole + slices.count * sizeof(void *), destroy);

    whole->node = *decoded;
    whole->node.devices = &whole->devices;
    whole->decoded = decoded;
    whole->devices = devices;
    counted_retain(devices.classes);
    counted_retain(devices.taint_rules);
    for (; whole->slice_count < slices.count; whole->slice_count++) {
        whole->slices[whole->slice_count] = counted_retain(slices.slots[whole->slice_count].object);
    }
    return &whole->node;
}
