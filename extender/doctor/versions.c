/* Do Kubernetes and the kube-schedulers in it suit slicewise, and each other? */
#include <stdlib.h>

#include "check.h"

enum {
    OLDEST_MINOR = 29,
    UNKNOWN_MINOR = -1,
};

/* 31 for "v1.31.4-eks-2d5f260". */
static long minor_of(const char *version)
{
    const char major[] = "v1.";
    char *end = NULL;

    if (!text_starts_with(version, major)) {
        return UNKNOWN_MINOR;
    }
    long minor = strtol(version + strlen(major), &end, 10);
    return end > version + strlen(major) && minor >= 0 ? minor : UNKNOWN_MINOR;
}

static long minor_of_image(const char *image)
{
    const char *slash = strrchr(image, '/');
    const char *colon = strchr(slash ? slash : image, ':');

    return colon ? minor_of(colon + 1) : UNKNOWN_MINOR;
}

static bool lacks_version(struct check *check, const struct facts *facts)
{
    if (minor_of(facts->api_version) != UNKNOWN_MINOR) {
        return false;
    }
    if (facts->request->client) {
        skip(check, "the API server did not tell its version", "get the right to read /version");
    } else {
        skip(check, "a snapshot does not show the API server's version", "run on the cluster");
    }
    return true;
}

void check_kubernetes_version(struct check *check, const struct facts *facts)
{
    if (lacks_version(check, facts)) {
        return;
    }
    if (minor_of(facts->api_version) < OLDEST_MINOR) {
        add_error(check, "old_kubernetes", facts->api_version,
                  say(check, "slicewise needs Kubernetes 1.%d or later", OLDEST_MINOR),
                  "upgrade the cluster");
    }
    pass(check, say(check, "%s is 1.%d or later", facts->api_version, OLDEST_MINOR));
}

/* Kubernetes lets kube-scheduler be one minor version behind the API server, and never ahead. */
static void compare_scheduler(struct check *check, const struct facts *facts,
                              const struct sighting *image)
{
    long behind = minor_of(facts->api_version) - minor_of_image(image->what);
    const char *fix = say(check,
                          "set the image's tag to v1.%ld.x; for the chart, helm upgrade does "
                          "so unless kubeScheduler.image.tag is set",
                          minor_of(facts->api_version));

    if (behind < 0 || behind > 1) {
        add_error(check, "scheduler_skew", image->where,
                  say(check, "%s is %s for an API server of %s", image->what,
                      behind < 0 ? "too new" : "too old", facts->api_version),
                  fix);
    } else if (behind == 1) {
        add_warning(
            check, "scheduler_behind", image->where,
            say(check,
                "%s is behind the API server's %s, and will be too old after its next upgrade",
                image->what, facts->api_version),
            fix);
    }
}

void check_scheduler_version(struct check *check, const struct facts *facts)
{
    const struct sighting *untagged = NULL;

    if (lacks_version(check, facts)) {
        return;
    }
    for (const struct sighting *image = facts->scheduler_images; image; image = image->next) {
        if (minor_of_image(image->what) == UNKNOWN_MINOR) {
            untagged = image;
        } else {
            compare_scheduler(check, facts, image);
        }
    }
    if (untagged) {
        skip(check, say(check, "the image of %s names no version", untagged->where),
             "give it a tag such as v1.34.3, which may stand before a digest");
    } else if (facts->scheduler_images) {
        pass(check, "each kube-scheduler seen has the API server's minor version");
    } else if (!lacks(check, facts, TOPIC_PODS) && !lacks(check, facts, TOPIC_DEPLOYMENTS)) {
        skip(check, "no pod runs a kube-scheduler image",
             "install the chart, or compare kube-scheduler --version with kubectl version");
    }
}
