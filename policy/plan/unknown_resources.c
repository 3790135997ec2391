/* Resource names that no node has, and the names that they nearly spell. */
#include <ctype.h>
#include <strings.h>

#include "policy/gpu/mig.h"
#include "policy/plan/changes.h"

enum {
    MOST_TYPOS = 2,
    LONGEST_NAME = 96,
};

/* Levenshtein's distance, regardless of case. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t length = strlen(b);
    size_t row[LONGEST_NAME + 1];

    if (length > LONGEST_NAME || strlen(a) > LONGEST_NAME) {
        return SIZE_MAX;
    }
    for (size_t k = 0; k <= length; k++) {
        row[k] = k;
    }
    for (; *a; a++) {
        size_t diagonal = row[0]++;

        for (size_t k = 1; k <= length; k++) {
            const size_t replaced =
                diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[k - 1]));
            const size_t inserted = (row[k] < row[k - 1] ? row[k] : row[k - 1]) + 1;

            diagonal = row[k];
            row[k] = replaced < inserted ? replaced : inserted;
        }
    }
    return row[length];
}

/* Other digits make another MIG profile or another size of page, and no typing mistake. */
static bool have_same_digits(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strcspn(a, "0123456789");
        b += strcspn(b, "0123456789");
        if (*a != *b || !*a) {
            return *a == *b;
        }
    }
}

/* As nvidia/gpu and nvidia.io/gpu do from nvidia.com/gpu. */
static bool differs_in_domain_ending(const char *a, const char *b)
{
    const size_t vendor = strcspn(a, "./");

    return vendor == strcspn(b, "./") && strncasecmp(a, b, vendor) == 0 &&
           same_text(strchr(a, '/'), strchr(b, '/'));
}

static bool nearly_spells(const char *name, const char *offered)
{
    /* It is one letter from nvidia.com/pgpu, a card for a virtual machine. */
    return strchr(name, '/') && !same_text(name, NVIDIA_GPU) && have_same_digits(name, offered) &&
           !strchr(offered, '+') &&
           (differs_in_domain_ending(name, offered) || edit_distance(name, offered) <= MOST_TYPOS);
}

static bool is_known(const struct snapshot *snapshot, const char *name)
{
    FOR_EACH_NODE(node, snapshot) {
        for (size_t i = 0; i < node->object->resource_count; i++) {
            if (same_text(node->object->resources[i].resource, name)) {
                return true;
            }
        }
        if (node_pool(node, name)) {
            return true;
        }
    }
    return false;
}

static const char *find_meant(const struct snapshot *snapshot, const struct pod *pod,
                              const char *name)
{
    FOR_EACH_NODE(node, snapshot) {
        for (size_t i = 0; i < node->object->resource_count; i++) {
            const struct resource_supply *supply = &node->object->resources[i];

            if (supply->allocatable > 0 && pod_units_of(pod, supply->resource) == 0 &&
                nearly_spells(name, supply->resource)) {
                return supply->resource;
            }
        }
    }
    return NULL;
}

struct unknown_resource find_unknown_resource(const struct snapshot *snapshot,
                                              const struct pod *pod)
{
    struct unknown_resource found = {0};

    for (size_t i = 0; !found.meant && i < pod->request_count; i++) {
        const char *name = pod->requests[i].resource;

        if (pod->requests[i].units > 0 && !is_known(snapshot, name)) {
            found = (struct unknown_resource){name, find_meant(snapshot, pod, name)};
        }
    }
    return found;
}
