/* The layouts that a new ConfigMap for the MIG manager must keep. The MIG manager applies a node's
 * layout whenever it starts, so a wrong guess here would repartition a busy node. */
#include "mig_node.h"
#include "planner.h"

/* Each of the Operator's own layouts is named so, and gives every card the same instances. */
#define OPERATOR_PREFIX "all-"

/* The name says which profile, or that there are several. Older device plugins advertise a variant
 * such as 1g.10gb+me under the plain name, and then the two disagree. */
static bool suits_name(const char *name, const struct gpu_card *card,
                       const struct mig_devices *each)
{
    const struct mig_card_profile *named = mig_card_profile(card, name + strlen(OPERATOR_PREFIX));
    struct mig_devices full = {0};
    size_t profiles = 0;

    if (named) {
        full.instances[named - card->profiles] = named->maximum;
        return mig_devices_equal(each, &full);
    }
    for (size_t i = 0; i < card->profile_count; i++) {
        profiles += each->instances[i] > 0;
    }
    return profiles > 1 && same_text(name, OPERATOR_PREFIX "balanced");
}

static void read_layout(const struct node_info *node, struct layout_in_use *layout)
{
    struct mig_change mig = {0};

    if (node->refusal != REFUSAL_NONE || mig_node_read(node, &mig) != MIG_READ ||
        mig.before.card_count == 0) {
        return;
    }
    struct mig_devices total = mig_layout_total(&mig.before);
    bool is_even = total.whole == 0;
    for (size_t i = 0; i < mig.card->profile_count; i++) {
        layout->each.instances[i] = total.instances[i] / mig.before.card_count;
        is_even = is_even && total.instances[i] % mig.before.card_count == 0;
    }
    layout->card = is_even && suits_name(layout->name, mig.card, &layout->each) ? mig.card : NULL;
}

/* Their cards may be of different models. */
static bool is_covered_by(const struct layout_in_use *a, const struct layout_in_use *b)
{
    for (size_t i = 0; i < a->card->profile_count; i++) {
        const struct mig_card_profile *twin = mig_card_profile(b->card, a->card->profiles[i].name);

        if (a->each.instances[i] != (twin ? b->each.instances[twin - b->card->profiles] : 0)) {
            return false;
        }
    }
    return true;
}

static void add_layout(struct advice *advice, const struct planned_node *node, const char *name)
{
    struct layout_in_use seen = {name, .node = node->name};
    struct layout_in_use **place = &advice->mig_manager.layouts;

    while (*place && !same_text((*place)->name, name)) {
        place = &(*place)->next;
    }
    struct layout_in_use *known = *place;
    read_layout(node->node, &seen);
    if (known) {
        bool agree =
            known->card && seen.card && is_covered_by(known, &seen) && is_covered_by(&seen, known);
        known->card = agree ? known->card : NULL;
        return;
    }
    *place = ARENA_NEW(&advice->arena, struct layout_in_use, 1);
    **place = seen;
}

void survey_mig_manager(struct planner *planner)
{
    for (size_t i = 0; i < planner->node_count; i++) {
        const struct planned_node *node = planner->nodes[i];
        const char *name = labels_get(&node->node->object->labels, MIG_CONFIG_LABEL);

        if (!name || !*name || same_text(name, OPERATOR_PREFIX "disabled") ||
            same_text(name, OPERATOR_PREFIX "enabled")) {
            continue;
        }
        /* A name that no config has fails. */
        if (!text_starts_with(name, OPERATOR_PREFIX)) {
            planner->advice->mig_manager.has_custom_config |= !node->node->mig_failed;
        } else {
            add_layout(planner->advice, node, name);
        }
    }
}
