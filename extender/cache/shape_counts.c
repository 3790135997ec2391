#include "shape_counts.h"

#include "base/keyed_hash.h"
#include "policy/model/quantity.h"

enum {
    /* Anyone can create pods that wait for ever, so those get few slots and little weight. */
    WAITING_SLOTS = 8,
    MOST_WAITING_COUNTED = 8,

    EXPECTED_SLOTS = 20,
    RUNNING_SLOTS = MIX_SLOTS - EXPECTED_SLOTS - WAITING_SLOTS,

    /* Finding a waiting shape's home looks at every node while the webhooks wait. One selection
     * does about this many such looks, and leaves the rest to the next. */
    MOST_WORK = 10000,
    CONSTRAINT_BYTES_PER_WORK = 256,

    NO_SLOT = -1,
};

static const int slots_for[SHAPE_REASON_COUNT] = {RUNNING_SLOTS, EXPECTED_SLOTS, WAITING_SLOTS};

/* An expected shape counts as this many pods, however many nodes suggest it. */
static const double expected_pods = 0.75;

struct shape_count {
    UT_hash_handle hh;
    struct shape shape;
    int64_t by_reason[SHAPE_REASON_COUNT];
    double pods;              /* that the counts amount to */
    enum shape_reason reason; /* the strongest that it has, and so its kind of slot */
    enum tristate has_home;   /* some node could hold it; 0 until a waiting shape is asked about */
    uint32_t home;            /* that node's position */
    int slot;
    int similar_slot;       /* where its pods count while it has no slot */
    uint64_t similar_as_of; /* the slot_changes for which that was worked out */
};

/* The state of the contest for one kind of slot. */
struct contest {
    int held;
    struct shape_count *weakest_holder;
    struct shape_count *strongest_without;
};

/* One selection's search for the homes of waiting shapes. */
struct search {
    const struct snapshot *snapshot;
    size_t work;
};

static struct shape_count *add_entry(struct shape_counts *counts, const struct shape *shape)
{
    struct shape_count *entry = NEW(struct shape_count, 1);

    entry->shape = *shape;
    entry->slot = NO_SLOT;
    entry->similar_slot = NO_SLOT;
    HASH_ADD(hh, counts->entries, shape, sizeof *shape, entry);
    return entry;
}

static int64_t pods_seen(const struct shape_count *entry)
{
    return entry->by_reason[SHAPE_RUNNING] +
           min64(entry->by_reason[SHAPE_WAITING], MOST_WAITING_COUNTED);
}

static void recount(struct shape_counts *counts, struct shape_count *entry,
                    enum shape_reason reason, int change)
{
    const int64_t *by_reason = entry->by_reason;

    entry->by_reason[reason] += change;
    entry->pods = (double)pods_seen(entry) + (by_reason[SHAPE_EXPECTED] > 0 ? expected_pods : 0);
    entry->reason = SHAPE_RUNNING;
    while (entry->reason < SHAPE_REASON_COUNT && by_reason[entry->reason] == 0) {
        entry->reason++;
    }
    counts->changed = true;
}

struct shape_count *shape_counts_add(struct shape_counts *counts, const struct shape *shape,
                                     enum shape_reason reason)
{
    struct shape_count *entry = NULL;

    /* Half the room is kept from waiting pods. */
    size_t limit = reason == SHAPE_WAITING ? counts->shape_limit / 2 : counts->shape_limit;

    HASH_FIND(hh, counts->entries, shape, sizeof *shape, entry);
    if (!entry && HASH_COUNT(counts->entries) < limit) {
        entry = add_entry(counts, shape);
    }
    if (entry) {
        recount(counts, entry, reason, +1);
    }
    return entry;
}

static void vacate(struct shape_counts *counts, struct shape_count *entry)
{
    if (entry->slot != NO_SLOT) {
        counts->mix.occupied &= ~(UINT64_C(1) << entry->slot);
        counts->slot_changes++;
        entry->slot = NO_SLOT;
    }
}

void shape_counts_remove(struct shape_counts *counts, struct shape_count *entry,
                         enum shape_reason reason)
{
    if (!entry) {
        return;
    }
    recount(counts, entry, reason, -1);
    if (entry->reason == SHAPE_REASON_COUNT) {
        vacate(counts, entry);
        HASH_DEL(counts->entries, entry);
        free(entry);
    }
}

/* Sparing the hopeless shapes a search of every node keeps a flood of them cheap. */
void shape_counts_node_changed(struct shape_counts *counts, const struct node_info *node)
{
    for (struct shape_count *entry = counts->entries; entry; entry = entry->hh.next) {
        if (entry->has_home == TRISTATE_TRUE && entry->home == node->position) {
            entry->has_home = shape_suits_node(&entry->shape, node) ? TRISTATE_TRUE : 0;
        } else if (entry->has_home == TRISTATE_FALSE && shape_suits_node(&entry->shape, node)) {
            entry->has_home = TRISTATE_TRUE;
            entry->home = node->position;
        }
    }
    counts->changed = true;
}

/* Giving a shape a slot takes a look at every node. One small pod on its way through is not worth
 * that.
 */
static bool is_slight(const struct shape_count *entry)
{
    return entry->by_reason[SHAPE_WAITING] * entry->shape.units < 2;
}

static bool is_barred(const struct shape_count *entry)
{
    return entry->reason == SHAPE_WAITING &&
           (is_slight(entry) || entry->has_home == TRISTATE_FALSE);
}

static bool needs_search(const struct shape_count *entry)
{
    return entry->reason == SHAPE_WAITING && !is_slight(entry) && !entry->has_home;
}

static void spend_on(struct search *search, const struct shape *shape)
{
    size_t bytes = shape->constraints ? shape->constraints->text_bytes : 0;

    search->work += search->snapshot->positions * (1 + bytes / CONSTRAINT_BYTES_PER_WORK);
}

static void search_for_home(struct search *search, struct shape_count *entry)
{
    spend_on(search, &entry->shape);
    entry->has_home = TRISTATE_FALSE;
    FOR_EACH_NODE(node, search->snapshot) {
        if (shape_suits_node(&entry->shape, node)) {
            entry->has_home = TRISTATE_TRUE;
            entry->home = node->position;
            break;
        }
    }
}

static void vacate_the_barred(struct shape_counts *counts, struct search *search)
{
    for (struct shape_count *entry = counts->entries; entry; entry = entry->hh.next) {
        if (entry->slot != NO_SLOT && needs_search(entry)) {
            search_for_home(search, entry);
        }
        if (is_barred(entry)) {
            vacate(counts, entry);
        }
    }
}

static bool outweighs(const struct shape_count *a, const struct shape_count *b)
{
    double a_units = a->pods * a->shape.units;
    double b_units = b->pods * b->shape.units;

    return a_units != b_units ? a_units > b_units : shape_compare(&a->shape, &b->shape) > 0;
}

static struct contest find_contest(const struct shape_counts *counts, enum shape_reason reason)
{
    struct contest contest = {0};

    for (struct shape_count *entry = counts->entries; entry; entry = entry->hh.next) {
        if (entry->reason != reason || is_barred(entry)) {
            continue;
        }
        if (entry->slot == NO_SLOT) {
            if (!contest.strongest_without || outweighs(entry, contest.strongest_without)) {
                contest.strongest_without = entry;
            }
        } else if (contest.held++ == 0 || outweighs(contest.weakest_holder, entry)) {
            contest.weakest_holder = entry;
        }
    }
    return contest;
}

static void vacate_excess(struct shape_counts *counts, enum shape_reason reason)
{
    for (struct contest contest = find_contest(counts, reason);
         contest.weakest_holder && contest.held > slots_for[reason];
         contest = find_contest(counts, reason)) {
        vacate(counts, contest.weakest_holder);
    }
}

/* One pod changes little, so this usually takes a single pass. Returns the slots it filled. */
static uint64_t fill_slots(struct shape_counts *counts, enum shape_reason reason,
                           struct search *search)
{
    uint64_t filled = 0;

    for (;;) {
        struct contest contest = find_contest(counts, reason);
        struct shape_count *challenger = contest.strongest_without;
        struct shape_count *holder =
            contest.held == slots_for[reason] ? contest.weakest_holder : NULL;

        if (!challenger || (holder && !outweighs(challenger, holder))) {
            return filled;
        }
        if (reason == SHAPE_WAITING && search->work >= MOST_WORK) {
            counts->changed = true;
            return filled;
        }
        search->work += reason == SHAPE_WAITING ? HASH_COUNT(counts->entries) : 0;

        /* Only a shape that would win a slot is worth a search. */
        if (needs_search(challenger)) {
            search_for_home(search, challenger);
            continue;
        }
        if (reason == SHAPE_WAITING) {
            spend_on(search, &challenger->shape);
        }
        if (holder) {
            vacate(counts, holder);
        }
        unsigned slot = mix_vacant_slot(&counts->mix, &challenger->shape);
        challenger->slot = (int)slot;
        counts->slot_changes++;
        mix_occupy(&counts->mix, slot, &challenger->shape);
        filled |= UINT64_C(1) << slot;
    }
}

static bool are_similar(const struct shape *a, const struct shape *b)
{
    return a->units == b->units && a->is_claimed == b->is_claimed &&
           a->constraints == b->constraints && a->resource == b->resource &&
           a->accept == b->accept && a->gpu_memory == b->gpu_memory;
}

static bool is_nearer(const struct shape *a, const struct shape *b, const struct shape *target)
{
    int64_t a_distance = llabs(a->cpu_milli - target->cpu_milli);
    int64_t b_distance = llabs(b->cpu_milli - target->cpu_milli);

    return a_distance != b_distance ? a_distance < b_distance : shape_compare(a, b) > 0;
}

static int find_most_similar(const struct mix *mix, const struct shape *shape)
{
    int nearest = NO_SLOT;

    for (uint64_t left = mix->occupied; left;) {
        unsigned slot = take_slot(&left);
        const struct shape *held = &mix->slots[slot].shape;

        if (are_similar(held, shape) &&
            (nearest == NO_SLOT || is_nearer(held, &mix->slots[nearest].shape, shape))) {
            nearest = (int)slot;
        }
    }
    return nearest;
}

/* Running pods without a slot count as the most similar shape that differs only in CPU and memory.
 * Else a group of many rare shapes, such as the pods pinned to one model, would seem small. */
static void add_to_most_similar(struct shape_counts *counts, struct shape_count *entry)
{
    if (entry->similar_as_of != counts->slot_changes) {
        entry->similar_as_of = counts->slot_changes;
        entry->similar_slot = find_most_similar(&counts->mix, &entry->shape);
    }
    if (entry->similar_slot != NO_SLOT) {
        struct mix_slot *similar = &counts->mix.slots[entry->similar_slot];
        similar->pods += (double)entry->by_reason[SHAPE_RUNNING];
        similar->running += entry->by_reason[SHAPE_RUNNING];
    }
}

static void tally_slots(struct shape_counts *counts)
{
    for (const struct shape_count *entry = counts->entries; entry; entry = entry->hh.next) {
        if (entry->slot != NO_SLOT) {
            counts->mix.slots[entry->slot].pods = entry->pods;
            counts->mix.slots[entry->slot].running = entry->by_reason[SHAPE_RUNNING];
        }
    }
    for (struct shape_count *entry = counts->entries; entry; entry = entry->hh.next) {
        if (entry->slot == NO_SLOT && entry->reason == SHAPE_RUNNING) {
            add_to_most_similar(counts, entry);
        }
    }
}

uint64_t shape_counts_select_top(struct shape_counts *counts, const struct snapshot *snapshot)
{
    struct search search = {.snapshot = snapshot};
    uint64_t filled = 0;

    if (!counts->changed) {
        return 0;
    }
    counts->changed = false;
    vacate_the_barred(counts, &search);

    /* A shape with a slot changes its kind when its first pod starts or its last one ends. */
    for (enum shape_reason reason = 0; reason < SHAPE_REASON_COUNT; reason++) {
        vacate_excess(counts, reason);
    }
    for (enum shape_reason reason = 0; reason < SHAPE_REASON_COUNT; reason++) {
        filled |= fill_slots(counts, reason, &search);
    }
    tally_slots(counts);
    return filled;
}

void shape_counts_move_nodes(struct shape_counts *counts, const uint32_t *moved_to)
{
    for (struct shape_count *entry = counts->entries; entry; entry = entry->hh.next) {
        entry->home = entry->has_home == TRISTATE_TRUE ? moved_to[entry->home] : 0;
    }
}
