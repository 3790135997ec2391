#include "cluster/census.h"

#include "base/keyed_hash.h"
#include "policy/quantity.h"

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

static const int seats[CENSUS_REASON_COUNT] = {RUNNING_SEATS, EXPECTED_SEATS, WAITING_SEATS};

/* An expected shape counts as this many pods, however many nodes suggest it. */
static const double expected_pods = 0.75;

struct census_entry {
    UT_hash_handle hh;
    struct shape shape;
    int64_t counts[CENSUS_REASON_COUNT];
    double pods;               /* that the counts amount to */
    enum census_reason reason; /* the strongest that it has, and so its kind of seat */
    enum tristate has_home;    /* 0 until a waiting shape is asked about */
    int slot;
    int kin_slot;         /* where its pods count while it has no seat */
    uint64_t kin_seating; /* the census's seating for which that was worked out */
};

/* The state of the contest for one kind of seat. */
struct contest {
    int seated;
    struct census_entry *weakest_seated;
    struct census_entry *strongest_standing;
};

/* One election's search for the homes of waiting shapes. */
struct search {
    home_finder *has_home;
    const void *context;
    size_t constraint_bytes;
};

static struct census_entry *add_entry(struct census *census, const struct shape *shape)
{
    struct census_entry *entry = calloc(1, sizeof *entry);

    if (!entry) {
        return NULL;
    }
    entry->shape = *shape;
    entry->slot = NO_SLOT;
    entry->kin_slot = NO_SLOT;
    HASH_ADD(hh, census->entries, shape, sizeof *shape, entry);
    if (!entry->hh.tbl) {
        free(entry);
        return NULL;
    }
    return entry;
}

static int64_t pods_seen(const struct census_entry *entry)
{
    return entry->counts[CENSUS_RUNNING] +
           min64(entry->counts[CENSUS_WAITING], MOST_WAITING_COUNTED);
}

static void recount(struct census *census, struct census_entry *entry, enum census_reason reason,
                    int change)
{
    const int64_t *counts = entry->counts;

    entry->counts[reason] += change;
    entry->pods = (double)pods_seen(entry) + (counts[CENSUS_EXPECTED] > 0 ? expected_pods : 0);
    entry->reason = CENSUS_RUNNING;
    while (entry->reason < CENSUS_REASON_COUNT && counts[entry->reason] == 0) {
        entry->reason++;
    }
    census->changed = true;
}

struct census_entry *census_add(struct census *census, const struct shape *shape,
                                enum census_reason reason)
{
    struct census_entry *entry = NULL;

    /* Half the room is kept from waiting pods. */
    size_t limit = reason == CENSUS_WAITING ? census->shape_limit / 2 : census->shape_limit;

    HASH_FIND(hh, census->entries, shape, sizeof *shape, entry);
    if (!entry && HASH_COUNT(census->entries) < limit) {
        entry = add_entry(census, shape);
        census->has_gaps |= !entry;
    }
    if (entry) {
        recount(census, entry, reason, +1);
    }
    return entry;
}

static void unseat(struct census *census, struct census_entry *entry)
{
    if (entry->slot != NO_SLOT) {
        census->mix.occupied &= ~(UINT64_C(1) << entry->slot);
        census->seating++;
        entry->slot = NO_SLOT;
    }
}

void census_remove(struct census *census, struct census_entry *entry, enum census_reason reason)
{
    if (!entry) {
        return;
    }
    recount(census, entry, reason, -1);
    if (entry->reason == CENSUS_REASON_COUNT) {
        unseat(census, entry);
        HASH_DEL(census->entries, entry);
        free(entry);
    }
}

/* Sparing the hopeless shapes a search of every node keeps a flood of them cheap. */
void census_node_changed(struct census *census, const struct node *node)
{
    for (struct census_entry *entry = census->entries; entry; entry = entry->hh.next) {
        if (entry->has_home != TRISTATE_FALSE || (node && shape_suits_node(&entry->shape, node))) {
            entry->has_home = 0;
        }
    }
    census->changed = true;
}

/* Seating a shape takes a look at every node. One small pod on its way through is not worth that.
 */
static bool is_slight(const struct census_entry *entry)
{
    return entry->counts[CENSUS_WAITING] * entry->shape.units < 2;
}

static bool is_barred(const struct census_entry *entry)
{
    return entry->reason == CENSUS_WAITING &&
           (is_slight(entry) || entry->has_home == TRISTATE_FALSE);
}

static bool needs_search(const struct census_entry *entry)
{
    return entry->reason == CENSUS_WAITING && !is_slight(entry) && !entry->has_home;
}

static void search_for_home(struct search *search, struct census_entry *entry)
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

static void unseat_the_barred(struct census *census, struct search *search)
{
    for (struct census_entry *entry = census->entries; entry; entry = entry->hh.next) {
        if (entry->slot != NO_SLOT && needs_search(entry)) {
            search_for_home(search, entry);
        }
        if (is_barred(entry)) {
            unseat(census, entry);
        }
    }
}

static bool outweighs(const struct census_entry *a, const struct census_entry *b)
{
    double a_units = a->pods * a->shape.units;
    double b_units = b->pods * b->shape.units;

    return a_units != b_units ? a_units > b_units : shape_compare(&a->shape, &b->shape) > 0;
}

static struct contest survey(const struct census *census, enum census_reason reason)
{
    struct contest contest = {0};

    for (struct census_entry *entry = census->entries; entry; entry = entry->hh.next) {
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

static void vacate_excess(struct census *census, enum census_reason reason)
{
    for (struct contest contest = survey(census, reason);
         contest.weakest_seated && contest.seated > seats[reason];
         contest = survey(census, reason)) {
        unseat(census, contest.weakest_seated);
    }
}

/* One pod changes little, so this usually takes a single survey. Returns the slots it filled. */
static uint64_t fill_seats(struct census *census, enum census_reason reason, struct search *search)
{
    uint64_t filled = 0;

    for (;;) {
        struct contest contest = survey(census, reason);
        struct census_entry *challenger = contest.strongest_standing;
        struct census_entry *holder =
            contest.seated == seats[reason] ? contest.weakest_seated : NULL;

        if (!challenger || (holder && !outweighs(challenger, holder))) {
            return filled;
        }
        /* Only a shape that would win a seat is worth a search. */
        if (needs_search(challenger)) {
            if (!can_afford(search, &challenger->shape)) {
                census->changed = true;
                return filled;
            }
            search_for_home(search, challenger);
            continue;
        }
        if (holder) {
            unseat(census, holder);
        }
        uint64_t vacant = ~census->mix.occupied;
        unsigned slot = take_slot(&vacant);
        challenger->slot = (int)slot;
        census->seating++;
        mix_occupy(&census->mix, slot, &challenger->shape);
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
static void add_to_nearest_kin(struct census *census, struct census_entry *entry)
{
    if (entry->kin_seating != census->seating) {
        entry->kin_seating = census->seating;
        entry->kin_slot = find_nearest_kin(&census->mix, &entry->shape);
    }
    if (entry->kin_slot != NO_SLOT) {
        struct mix_slot *kin = &census->mix.slots[entry->kin_slot];
        kin->pods += (double)entry->counts[CENSUS_RUNNING];
        kin->seen += entry->counts[CENSUS_RUNNING];
    }
}

static void tally_seats(struct census *census)
{
    for (const struct census_entry *entry = census->entries; entry; entry = entry->hh.next) {
        if (entry->slot != NO_SLOT) {
            census->mix.slots[entry->slot].pods = entry->pods;
            census->mix.slots[entry->slot].seen = pods_seen(entry);
        }
    }
    for (struct census_entry *entry = census->entries; entry; entry = entry->hh.next) {
        if (entry->slot == NO_SLOT && entry->reason == CENSUS_RUNNING) {
            add_to_nearest_kin(census, entry);
        }
    }
}

uint64_t census_elect(struct census *census, home_finder *has_home, const void *context)
{
    struct search search = {has_home, context, 0};
    uint64_t filled = 0;

    if (!census->changed) {
        return 0;
    }
    census->changed = false;
    unseat_the_barred(census, &search);

    /* A seated shape changes its kind when its first pod starts or its last one ends. */
    for (enum census_reason reason = 0; reason < CENSUS_REASON_COUNT; reason++) {
        vacate_excess(census, reason);
    }
    for (enum census_reason reason = 0; reason < CENSUS_REASON_COUNT; reason++) {
        filled |= fill_seats(census, reason, &search);
    }
    tally_seats(census);
    return filled;
}
