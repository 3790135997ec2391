#include "cluster/census.h"

#include <uthash.h>

#include "policy/quantity.h"

enum {
    /* Anyone can create pods that wait for ever, so those get few seats and little weight. */
    WAITING_SEATS = 12,
    RUNNING_SEATS = MIX_SLOTS - WAITING_SEATS,
    MOST_WAITING_COUNTED = 8,

    NO_SLOT = -1,
};

struct census_entry {
    UT_hash_handle hh;
    struct shape shape; /* borrows the interned strings that all its pods share */
    int64_t running;
    int64_t waiting;
    int slot;
};

/* The state of the contest for one kind of seat. */
struct contest {
    int seated;
    struct census_entry *weakest_seated;
    struct census_entry *strongest_standing;
};

static struct census_entry *add_entry(struct census *census, const struct shape *shape)
{
    struct census_entry *entry = calloc(1, sizeof *entry);

    if (!entry) {
        return NULL;
    }
    entry->shape = *shape;
    entry->slot = NO_SLOT;
    HASH_ADD(hh, census->entries, shape, sizeof *shape, entry);
    if (!entry->hh.tbl) {
        free(entry);
        return NULL;
    }
    return entry;
}

struct census_entry *census_add(struct census *census, const struct demand *demand, bool waiting,
                                size_t shape_limit)
{
    struct census_entry *entry = NULL;

    if (demand->gpu_count == 0 || demand->fault != REFUSAL_NONE) {
        return NULL;
    }
    struct shape shape = shape_of(demand);
    HASH_FIND(hh, census->entries, &shape, sizeof shape, entry);

    /* Half the room is kept for pods that do run. */
    if (!entry && HASH_COUNT(census->entries) < (waiting ? shape_limit / 2 : shape_limit)) {
        entry = add_entry(census, &shape);
    }
    if (entry) {
        *(waiting ? &entry->waiting : &entry->running) += 1;
        census->changed = true;
    }
    return entry;
}

static void unseat(struct census *census, struct census_entry *entry)
{
    if (entry->slot != NO_SLOT) {
        census->mix.occupied &= ~(UINT64_C(1) << entry->slot);
        entry->slot = NO_SLOT;
    }
}

void census_remove(struct census *census, struct census_entry *entry, bool waiting)
{
    if (!entry) {
        return;
    }
    *(waiting ? &entry->waiting : &entry->running) -= 1;
    census->changed = true;
    if (entry->running == 0 && entry->waiting == 0) {
        unseat(census, entry);
        HASH_DEL(census->entries, entry);
        free(entry);
    }
}

static int64_t counted_pods(const struct census_entry *entry)
{
    return entry->running + min64(entry->waiting, MOST_WAITING_COUNTED);
}

static bool outweighs(const struct census_entry *a, const struct census_entry *b)
{
    int64_t a_units = counted_pods(a) * a->shape.units;
    int64_t b_units = counted_pods(b) * b->shape.units;

    return a_units != b_units ? a_units > b_units : shape_compare(&a->shape, &b->shape) < 0;
}

static struct contest survey(const struct census *census, bool of_running)
{
    struct contest contest = {0};

    for (struct census_entry *entry = census->entries; entry; entry = entry->hh.next) {
        if ((entry->running > 0) != of_running) {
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

static void vacate_excess(struct census *census, bool of_running, int seats)
{
    for (struct contest contest = survey(census, of_running); contest.seated > seats;
         contest = survey(census, of_running)) {
        unseat(census, contest.weakest_seated);
    }
}

/* One pod changes little, so this usually takes a single survey. Returns the slots it filled. */
static uint64_t fill_seats(struct census *census, bool of_running, int seats)
{
    uint64_t filled = 0;

    for (;;) {
        struct contest contest = survey(census, of_running);
        struct census_entry *challenger = contest.strongest_standing;
        bool is_full = contest.seated == seats;

        if (!challenger || (is_full && !outweighs(challenger, contest.weakest_seated))) {
            return filled;
        }
        if (is_full) {
            unseat(census, contest.weakest_seated);
        }
        uint64_t vacant = ~census->mix.occupied;
        unsigned slot = take_slot(&vacant);
        challenger->slot = (int)slot;
        census->mix.slots[slot] = (struct mix_slot){.shape = challenger->shape};
        census->mix.occupied |= UINT64_C(1) << slot;
        filled |= UINT64_C(1) << slot;
    }
}

uint64_t census_elect(struct census *census)
{
    if (!census->changed) {
        return 0;
    }
    census->changed = false;

    /* A seated shape changes its kind when its first pod starts or its last one ends. */
    vacate_excess(census, true, RUNNING_SEATS);
    vacate_excess(census, false, WAITING_SEATS);
    uint64_t filled = fill_seats(census, true, RUNNING_SEATS);
    filled |= fill_seats(census, false, WAITING_SEATS);

    for (const struct census_entry *entry = census->entries; entry; entry = entry->hh.next) {
        if (entry->slot != NO_SLOT) {
            census->mix.slots[entry->slot].pods = counted_pods(entry);
        }
    }
    return filled;
}
