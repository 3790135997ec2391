/* The images that a pod runs and the large ones that a node has, known by a hash of their names. */
#include <stdio.h>

#include "base/hash.h"
#include "decoder.h"
#include "policy/model/quantity.h"

enum {
    /* A smaller one is pulled in seconds. */
    LARGE_IMAGE_BYTES = 256 * 1024 * 1024,

    MAX_POD_IMAGES = 8,
    REFERENCE_BYTES = 512,
};

/* A pod may say "ubuntu" where the kubelet reports the default registry, "library/" and a tag. A
 * digest makes a tag before it void, and the kubelet reports the digest without one. */
static uint64_t hash_reference(const char *reference)
{
    const char *name =
        text_without_prefix(text_without_prefix(reference, "docker.io/"), "library/");
    const char *digest = strchr(name, '@');
    const char *last_slash = strrchr(name, '/');
    const char *repository = last_slash ? last_slash : name;
    const char *tag = repository + strcspn(repository, ":@");
    char normal[REFERENCE_BYTES];

    snprintf(normal, sizeof normal, "%.*s%s", (int)min64(tag - name, REFERENCE_BYTES), name,
             digest ? digest : (*tag ? tag : ":latest"));
    return hash_text(normal);
}

static void add_image(struct images *images, const char *reference, int64_t bytes)
{
    if (reference) {
        images->items[images->count++] = (struct image){hash_reference(reference), bytes};
    }
}

struct images pod_images_decode(const cJSON *spec)
{
    const cJSON *lists[] = {json_array(spec, "containers"), json_array(spec, "initContainers")};
    size_t most = json_size(lists[0]) + json_size(lists[1]);

    most = most < MAX_POD_IMAGES ? most : MAX_POD_IMAGES;
    struct images images = {.items = new_items(most, sizeof *images.items)};
    for (size_t i = 0; images.items && i < 2; i++) {
        const cJSON *container = NULL;

        cJSON_ArrayForEach(container, lists[i]) {
            if (images.count < most) {
                add_image(&images, json_string(container, "image"), 0);
            }
        }
    }
    return images;
}

static const cJSON *names_if_large(const cJSON *image)
{
    return json_integer(image, "sizeBytes", 0) >= LARGE_IMAGE_BYTES ? json_array(image, "names")
                                                                    : NULL;
}

struct images node_images_decode(const cJSON *status)
{
    const cJSON *all = json_array(status, "images");
    const cJSON *image = NULL;
    size_t most = 0;

    cJSON_ArrayForEach(image, all) {
        most += json_size(names_if_large(image));
    }
    struct images images = {.items = new_items(most, sizeof *images.items)};
    cJSON_ArrayForEach(image, all) {
        const cJSON *names = images.items ? names_if_large(image) : NULL;
        const cJSON *name = NULL;

        cJSON_ArrayForEach(name, names) {
            add_image(&images, name->valuestring, json_integer(image, "sizeBytes", 0));
        }
    }
    return images;
}
