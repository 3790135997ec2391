/* Among nodes that are equally good, a job keeps to one NVLink clique or zone, and a node that has
 * the pod's image saves it a long pull. */
#include "policy/model/domains.h"
#include "policy/model/quantity.h"
#include "steps.h"

/* What each clique and zone has for a job. */
struct job_layout {
    struct domains members; /* its pods */
    struct domains room;    /* for pods like this one, on the nodes on offer */
    int64_t to_place;       /* its pods that still need a node, this one too; 0 if it is no job's */
    bool has_known_size;    /* else more may come: controllers make pods a few at a time */
};

/* From the weightiest. More is better. */
enum merit {
    MERIT_CLIQUE_MEMBERS,
    MERIT_ZONE_MEMBERS,
    MERIT_CLIQUE_HOLDS_ALL,
    MERIT_ZONE_HOLDS_ALL,

    /* The most room, for a job that may not fit. */
    MERIT_CLIQUE_ROOM,
    MERIT_ZONE_ROOM,
    MERIT_IMAGE_BYTES,

    /* The least, for one that does: larger jobs will need the rest. */
    MERIT_CLIQUE_FIT,
    MERIT_ZONE_FIT,
    MERIT_COUNT,
};

struct merits {
    int64_t of[MERIT_COUNT];
};

static void add_to_domains(struct domains *domains, const struct node_info *node, int64_t amount)
{
    if (amount > 0) {
        domains_add(domains, CLIQUE_LABEL, node->clique, amount);
        domains_add(domains, ZONE_LABEL, node->zone, amount);
    }
}

static bool is_in_first_class(const struct ranking *ranking, const struct candidate *candidate)
{
    return candidate->standing == ranking->first_standing && candidate->node;
}

static int64_t count_waiting(const struct ranking *ranking)
{
    int64_t count = 1;

    FOR_EACH_POD(other, ranking->snapshot->waiting) {
        count += other->request->workload == ranking->request->workload &&
                 other->request->gpu_count > 0 && !same_text(other->pod->uid, ranking->pod->uid);
    }
    return count;
}

static int64_t times_it_fits(int64_t wanted, int64_t spare)
{
    return wanted == 0 ? INT64_MAX : spare / wanted;
}

/* How many such pods have room together. */
static int64_t node_room_for(const struct node_info *node, const struct pod_request *request)
{
    const struct load spare = node_free_load(node);
    int64_t room = max64(node->pod_slots, 0);

    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        room = min64(room, pool ? pool_free(pool) / request->gpus[i].units : 0);
    }
    room = min64(room, times_it_fits(request->cpu_milli, spare.cpu_milli));
    return min64(room, times_it_fits(request->memory_bytes, spare.memory_bytes));
}

static void survey_job(const struct ranking *ranking, struct job_layout *job)
{
    const struct pod_request *request = ranking->request;
    const struct job_object *object = snapshot_job_of(ranking->snapshot, ranking->pod);
    int64_t placed = 0;

    FOR_EACH_NODE(node, ranking->snapshot) {
        FOR_EACH_POD(info, node_possible_siblings(node, request)) {
            add_to_domains(&job->members, node, is_sibling(info, request));
            placed += is_sibling(info, request);
        }
    }
    for (size_t i = 0; i < ranking->count; i++) {
        const struct candidate *candidate = &ranking->candidates[i];

        if (is_in_first_class(ranking, candidate)) {
            add_to_domains(&job->room, candidate->node, node_room_for(candidate->node, request));
        }
    }
    job->has_known_size = object && object->pods > 0;
    job->to_place = job->has_known_size ? max64(object->pods - placed, 1) : count_waiting(ranking);
}

static int64_t image_bytes_on(const struct node_info *node, const struct images *wanted)
{
    int64_t bytes = 0;

    for (size_t i = 0; node->has_large_images && i < wanted->count; i++) {
        const struct images *held = &node->object->images;

        for (size_t k = 0; k < held->count; k++) {
            if (held->items[k].name_hash == wanted->items[i].name_hash) {
                bytes = saturating_add(bytes, held->items[k].bytes);
                break;
            }
        }
    }
    return bytes;
}

static struct merits merits_of(const struct ranking *ranking, const struct job_layout *job,
                               const struct node_info *node)
{
    int64_t clique_room = domains_count(&job->room, CLIQUE_LABEL, node->clique);
    int64_t zone_room = domains_count(&job->room, ZONE_LABEL, node->zone);
    bool fits_clique = job->has_known_size && clique_room >= job->to_place;
    bool fits_zone = fits_clique || (job->has_known_size && zone_room >= job->to_place);

    return (struct merits){{
        [MERIT_CLIQUE_MEMBERS] = domains_count(&job->members, CLIQUE_LABEL, node->clique),
        [MERIT_ZONE_MEMBERS] = domains_count(&job->members, ZONE_LABEL, node->zone),
        [MERIT_CLIQUE_HOLDS_ALL] = job->to_place > 1 && clique_room >= job->to_place,
        [MERIT_ZONE_HOLDS_ALL] = job->to_place > 1 && zone_room >= job->to_place,
        [MERIT_CLIQUE_ROOM] = fits_clique ? 0 : clique_room,
        [MERIT_ZONE_ROOM] = fits_zone ? 0 : zone_room,
        [MERIT_IMAGE_BYTES] = image_bytes_on(node, &ranking->pod->images),
        [MERIT_CLIQUE_FIT] = -clique_room,
        [MERIT_ZONE_FIT] = -zone_room,
    }};
}

static enum locality locality_of(const struct merits *merits)
{
    if (merits->of[MERIT_CLIQUE_MEMBERS] || merits->of[MERIT_CLIQUE_HOLDS_ALL]) {
        return LOCALITY_CLIQUE;
    }
    return merits->of[MERIT_ZONE_MEMBERS] || merits->of[MERIT_ZONE_HOLDS_ALL] ? LOCALITY_ZONE
                                                                              : LOCALITY_NONE;
}

static int compare_merits(const struct merits *a, const struct merits *b)
{
    for (enum merit merit = 0; merit < MERIT_COUNT; merit++) {
        if (a->of[merit] != b->of[merit]) {
            return a->of[merit] > b->of[merit] ? -1 : 1;
        }
    }
    return 0;
}

/* Like nodes differ a little in cost, by their daemons and their memory. In a large cluster so can
 * an empty node and a busy one, and those are not alike. */
static bool ties_with_favourite(const struct ranking *ranking, const struct candidate *candidate)
{
    const struct candidate *cheapest = ranking->favourite;

    return candidate->cost - cheapest->cost < ranking->snapshot->settings->score_step &&
           is_in_first_class(ranking, candidate) &&
           (candidate->cost == cheapest->cost ||
            node_free_cards(candidate->node) == node_free_cards(cheapest->node));
}

static const struct candidate *choose(const struct ranking *ranking, const struct job_layout *job)
{
    const struct candidate *best = ranking->favourite;
    struct merits best_merits = merits_of(ranking, job, best->node);

    for (size_t i = 0; i < ranking->count; i++) {
        struct candidate *candidate = &ranking->candidates[i];

        if (!ties_with_favourite(ranking, candidate) ||
            (job->to_place == 0 && !candidate->node->has_large_images)) {
            continue;
        }
        const struct merits merits = merits_of(ranking, job, candidate->node);
        int order = compare_merits(&merits, &best_merits);

        candidate->precedence.locality = (uint8_t)locality_of(&merits);
        candidate->precedence.has_image = merits.of[MERIT_IMAGE_BYTES] > 0;
        if (order < 0 || (order == 0 && ranks_before(candidate, best, ranking->request))) {
            best = candidate;
            best_merits = merits;
        }
    }
    return best;
}

void break_ties(struct ranking *ranking)
{
    struct job_layout job = {0};

    if (ranking->request->traits->workload.kind == WORKLOAD_JOB) {
        survey_job(ranking, &job);
    }
    if (job.to_place > 0 || ranking->pod->images.count > 0) {
        ranking->favourite = choose(ranking, &job);
    }
    domains_free(&job.members);
    domains_free(&job.room);
}
