#include "cache/shape_counts.h"

#include "base/keyed_hash.h"
#include "policy/model/quantity.h"

enum {
    /* Anyone can create pods that wait for ever, so those get few seats and little weight. */
    WAITING_SEATS = 8,
    MOST_WAITING_COUNTED = 8,

    EXPECTED_SEATS = 20,
    RUNNING_SEATS = MIX_SLOTS - EXPECTED_SEATS - WAITING_SEATS,

    /* Matching long constraints against every node is slow, so an election takes on only so many
     * bytes of them. The rest wait for the next. */
    SHORT_CONSTRAINT_BYTES = 512,
    SEARCHED_CONSTRAINT_BYTES = 16 * 1024,

    NO_SLOT = -1,
};

static const int seats[SHAPE_REASON_COUNT] = {RUNNING_SEATS, EXPECTED_SEATS, WAITING_SEATS};

/* An expected shape counts as this many pods, however many nodes suggest it. */
static const double expected_pods = 0.75;

struct shape_count {
    UT_hash_handle hh;
    struct shape shape;
    int64_t by_reason[SHAPE_REASON_COUNT];
    double pods;              /* that the counts amount to */
    enum shape_reason reason; /* the strongest that it has, and so its kind of seat */
    enum tristate has_home;   /* 0 until a waiting shape is asked about */
    int slot;
    int kin_slot;         /* where its pods count while it has no seat */
    uint64_t kin_seating; /* the shape counts's seating for which that was worked out */
};

/* The state of the contest for one kind of seat. */
struct contest {
    int seated;
    struct shape_count *weakest_seated;
    struct shape_count *strongest_standing;
};

/* One election's search for the homes of waiting shapes. */
struct search {
    home_finder *has_home;
    const void *context;
    size_t constraint_bytes;
};

static struct shape_count *add_entry(struct shape_counts *counts, const struct shape *shape)
{
    struct shape_count *entry = calloc(1, sizeof *entry);

    if (!entry) {
        return NULL;
    }
    entry->shape = *shape;
    entry->slot = NO_SLOT;
    entry->kin_slot = NO_SLOT;
    HASH_ADD(hh, counts->entries, shape, sizeof *shape, entry);
    if (!entry->hh.tbl) {
        free(entry);
        return NULL;
    }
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
        counts->has_gaps |= !entry;
    }
    if (entry) {
        recount(counts, entry, reason, +1);
    }
    return entry;
}

static void unseat(struct shape_counts *counts, struct shape_count *entry)
{
    if (entry->slot != NO_SLOT) {
        counts->mix.occupied &= ~(UINT64_C(1) << entry->slot);
        counts->seating++;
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
        unseat(counts, entry);
        HASH_DEL(counts->entries, entry);
        free(entry);
    }
}

/* Sparing the hopeless shapes a search of every node keeps a flood of them cheap. */
void shape_counts_node_changed(struct shape_counts *counts, const struct node_info *node)
{
    for (struct shape_count *entry = counts->entries; entry; entry = entry->hh.next) {
        if (entry->has_home != TRISTATE_FALSE || (node && shape_suits_node(&entry->shape, node))) {
            entry->has_home = 0;
        }
    }
    counts->changed = true;
}

/* Seating a shape takes a look at every node. One small pod on its way through is not worth that.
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

static void search_for_home(struct search *search, struct shape_count *entry)
{
    entry->has_home =
        search->has_home(search->context, &entry->shape) ? TRISTATE_TRUE : TRISTATE_FALSE;
}

static bool can_afford(struct search *search, const struct shape *shape)
{
    size_t bytes = shape->constraints ? strlen(shape->constraints->text) : 0;

    if (bytes <= SHORT_CONSTRAINT_BYTES) {
        return true;
    }
    bool has_room = search->constraint_bytes < SEARCHED_CONSTRAINT_BYTES;
    search->constraint_bytes += bytes;
    return has_room;
}

static void unseat_the_barred(struct shape_counts *counts, struct search *search)
{
    for (struct shape_count *entry = counts->entries; entry; entry = entry->hh.next) {
        if (entry->slot != NO_SLOT && needs_search(entry)) {
            search_for_home(search, entry);
        }
        if (is_barred(entry)) {
            unseat(counts, entry);
        }
    }
}

static bool outweighs(const struct shape_count *a, const struct shape_count *b)
{
    double a_units = a->pods * a->shape.units;
    double b_units = b->pods * b->shape.units;

    return a_units != b_units ? a_units > b_units : shape_compare(&a->shape, &b->shape) > 0;
}

static struct contest survey(const struct shape_counts *counts, enum shape_reason reason)
{
    struct contest contest = {0};

    for (struct shape_count *entry = counts->entries; entry; entry = entry->hh.next) {
        if (entry->reason != reason || is_barred(entry)) {
            continue;
        }
        if (entry->slot == NO_SLOT) {
            if (!contest.strongest_standing || outweighs(entry, contest.strongest_standing)) {
                contest.strongest_standing = entry;
            }
        } else if (contest.seated++ == 0 || outweighs(contest.weakest_seated, entry)) {
            contest.weakest_seated = entry;
        }
    }
    return contest;
}

static void vacate_excess(struct shape_counts *counts, enum shape_reason reason)
{
    for (struct contest contest = survey(counts, reason);
         contest.weakest_seated && contest.seated > seats[reason];
         contest = survey(counts, reason)) {
        unseat(counts, contest.weakest_seated);
    }
}

/* One pod changes little, so this usually takes a single survey. Returns the slots it filled. */
static uint64_t fill_seats(struct shape_counts *counts, enum shape_reason reason,
                           struct search *search)
{
    uint64_t filled = 0;

    for (;;) {
        struct contest contest = survey(counts, reason);
        struct shape_count *challenger = contest.strongest_standing;
        struct shape_count *holder =
            contest.seated == seats[reason] ? contest.weakest_seated : NULL;

        if (!challenger || (holder && !outweighs(challenger, holder))) {
            return filled;
        }
        /* Only a shape that would win a seat is worth a search. */
        if (needs_search(challenger)) {
            if (!can_afford(search, &challenger->shape)) {
                counts->changed = true;
                return filled;
            }
            search_for_home(search, challenger);
            continue;
        }
        if (holder) {
            unseat(counts, holder);
        }
        uint64_t vacant = ~counts->mix.occupied;
        unsigned slot = take_slot(&vacant);
        challenger->slot = (int)slot;
        counts->seating++;
        mix_occupy(&counts->mix, slot, &challenger->shape);
        filled |= UINT64_C(1) << slot;
    }
}

static bool are_kin(const struct shape *a, const struct shape *b)
{
    return a->units == b->units && a->constraints == b->constraints && a->resource == b->resource &&
           a->accept == b->accept && a->gpu_memory == b->gpu_memory;
}

static bool is_nearer(const struct shape *a, const struct shape *b, const struct shape *target)
{
    int64_t a_distance = llabs(a->cpu_milli - target->cpu_milli);
    int64_t b_distance = llabs(b->cpu_milli - target->cpu_milli);

    return a_distance != b_distance ? a_distance < b_distance : shape_compare(a, b) > 0;
}

static int find_nearest_kin(const struct mix *mix, const struct shape *shape)
{
    int nearest = NO_SLOT;

    for (uint64_t left = mix->occupied; left;) {
        unsigned slot = take_slot(&left);
        const struct shape *seated = &mix->slots[slot].shape;

        if (are_kin(seated, shape) &&
            (nearest == NO_SLOT || is_nearer(seated, &mix->slots[nearest].shape, shape))) {
            nearest = (int)slot;
        }
    }
    return nearest;
}

/* Running pods without a seat count as the nearest shape that differs only in CPU and memory. Else
 * a group of many rare shapes, such as the pods pinned to one model, would seem small. */
static void add_to_nearest_kin(struct shape_counts *counts, struct shape_count *entry)
{
    if (entry->kin_seating != counts->seating) {
        entry->kin_seating = counts->seating;
        entry->kin_slot = find_nearest_kin(&counts->mix, &entry->shape);
    }
    if (entry->kin_slot != NO_SLOT) {
        struct mix_slot *kin = &counts->mix.slots[entry->kin_slot];
        kin->pods += (double)entry->by_reason[SHAPE_RUNNING];
        kin->seen += entry->by_reason[SHAPE_RUNNING];
    }
}

static void tally_seats(struct shape_counts *counts)
{
    for (const struct shape_count *entry = counts->entries; entry; entry = entry->hh.next) {
        if (entry->slot != NO_SLOT) {
            counts->mix.slots[entry->slot].pods = entry->pods;
            counts->mix.slots[entry->slot].seen = pods_seen(entry);
        }
    }
    for (struct shape_count *entry = counts->entries; entry; entry = entry->hh.next) {
        if (entry->slot == NO_SLOT && entry->reason == SHAPE_RUNNING) {
            add_to_nearest_kin(counts, entry);
        }
    }
}

uint64_t shape_counts_select_top(struct shape_counts *counts, home_finder *has_home,
                                 const void *context)
{
    struct search search = {has_home, context, 0};
    uint64_t filled = 0;

    if (!counts->changed) {
        return 0;
    }
    counts->changed = false;
    unseat_the_barred(counts, &search);

    /* A seated shape changes its kind when its first pod starts or its last one ends. */
    for (enum shape_reason reason = 0; reason < SHAPE_REASON_COUNT; reason++) {
        vacate_excess(counts, reason);
    }
    for (enum shape_reason reason = 0; reason < SHAPE_REASON_COUNT; reason++) {
        filled |= fill_seats(counts, reason, &search);
    }
    tally_seats(counts);
    return filled;
}
