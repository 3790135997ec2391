#include "journal_notes.h"

#include <stdio.h>

#include "base/hash.h"
#include "policy/model/memory.h"

struct journal {
    uint64_t serial;
    size_t gpu_pods; /* ever recorded, like the next */
    size_t other_pods;
    uint64_t keys[JOURNAL_RECORDS]; /* hashes of UIDs, apart for a quick search; 0 if unused */
    struct journal_record records[JOURNAL_RECORDS];
};

struct journal *journal_new(void)
{
    return NEW(struct journal, 1);
}

/* Never 0. */
static uint64_t key_of(const char *uid)
{
    return hash_text(uid) | 1;
}

static struct journal_record *find(struct journal *journal, const char *uid)
{
    if (journal->serial == 0) {
        return NULL;
    }
    uint64_t key = key_of(uid);
    for (size_t i = 0; i < JOURNAL_RECORDS; i++) {
        if (journal->keys[i] == key) {
            return &journal->records[i];
        }
    }
    return NULL;
}

static void set_name(char name[NODE_NAME_BYTES], const char *text)
{
    snprintf(name, NODE_NAME_BYTES, "%s", text);
}

static struct journal_record *replace_oldest(struct journal *journal, const struct pod_info *info)
{
    size_t slot = info->request->gpu_count > 0
                      ? journal->gpu_pods++ % JOURNAL_GPU_RECORDS
                      : JOURNAL_GPU_RECORDS + journal->other_pods++ % JOURNAL_OTHER_RECORDS;
    struct journal_record *record = &journal->records[slot];

    journal->keys[slot] = key_of(info->pod->uid);
    *record = (struct journal_record){0};
    snprintf(record->pod, sizeof record->pod, "%s/%s", info->pod->namespace_name, info->pod->name);
    return record;
}

/* NULL if there is nothing to record. */
static struct journal_record *open_record(const struct attempts *attempts,
                                          const struct pod_info *info)
{
    struct journal *journal = attempts->journal;
    const char *bound = store_bound_node(attempts->store, info->pod->uid);

    /* kube-scheduler waits only briefly for a pod without GPUs, so its binding may come first. */
    if (bound && info->request->gpu_count > 0) {
        return NULL;
    }
    struct journal_record *record = find(journal, info->pod->uid);
    record = record ? record : replace_oldest(journal, info);
    record->serial = ++journal->serial;
    record->at_ms = attempts->now_ms;
    set_name(record->bound, bound ? bound : "");
    return record;
}

void journal_note_filter(const struct attempts *attempts, const struct pod_info *info,
                         const struct decision *decision)
{
    struct journal_record *record = open_record(attempts, info);

    if (!record) {
        return;
    }
    record->offered = (uint32_t)decision->count;
    record->best_count = 0;
    set_name(record->chosen, "");
    memset(record->refusals, 0, sizeof record->refusals);
    for (size_t i = 0; decision->passed < decision->count && i < decision->count; i++) {
        record->refusals[decision->candidates[i].refusal]++;
    }
    record->refusals[REFUSAL_NONE] = (uint32_t)decision->passed;
}

void journal_note_scores(const struct attempts *attempts, const struct pod_info *info,
                         const struct ranking *ranking)
{
    struct journal_record *record = open_record(attempts, info);

    if (!record) {
        return;
    }
    /* With managedResources, some pods are scored without being filtered. */
    if (record->offered == 0) {
        record->offered = record->refusals[REFUSAL_NONE] = (uint32_t)ranking->count;
    }
    record->best_count = best_candidates(ranking, record->best, JOURNAL_BEST_NODES);
    set_name(record->chosen, ranking->favourite ? ranking->favourite->name : "");
}

void journal_note_choice(const struct attempts *attempts, const struct pod_info *info,
                         const char *node_name)
{
    struct journal_record *record = open_record(attempts, info);

    if (record) {
        set_name(record->chosen, node_name);
    }
}

void journal_note_binding(struct journal *journal, const struct pod *pod)
{
    struct journal_record *record = find(journal, pod->uid);

    if (record) {
        set_name(record->bound, pod->node_name);
    }
}

bool journal_find(struct journal *journal, const char *uid, struct journal_record *record)
{
    const struct journal_record *found = find(journal, uid);

    if (found) {
        *record = *found;
    }
    return found != NULL;
}

static int compare_newest_first(const void *left, const void *right)
{
    uint64_t a = (*(const struct journal_record *const *)left)->serial;
    uint64_t b = (*(const struct journal_record *const *)right)->serial;

    return (a < b) - (a > b);
}

size_t journal_read(const struct journal *journal, const char *pod, enum journal_pods kind,
                    struct journal_record *records, size_t limit)
{
    const struct journal_record *found[JOURNAL_RECORDS];
    size_t first = kind == JOURNAL_OTHER_PODS ? JOURNAL_GPU_RECORDS : 0;
    size_t end = kind == JOURNAL_GPU_PODS ? JOURNAL_GPU_RECORDS : JOURNAL_RECORDS;
    size_t count = 0;

    for (size_t i = first; i < end; i++) {
        if (journal->keys[i] && (!pod || same_text(journal->records[i].pod, pod))) {
            found[count++] = &journal->records[i];
        }
    }
    qsort((void *)found, count, sizeof(void *), compare_newest_first);
    count = count < limit ? count : limit;
    for (size_t i = 0; i < count; i++) {
        records[i] = *found[i];
    }
    return count;
}

static struct measured_figures figures_of(const struct ranking *ranking,
                                          const struct candidate *candidate)
{
    if (!ranking->snapshot->measurements || !candidate->node || ranking->request->gpu_count == 0) {
        return (struct measured_figures){0};
    }
    const struct measured_fit fit = candidate_measured_fit(ranking, candidate);

    return (struct measured_figures){
        fit.need, fit.available, fit.is_shared_and_measured ? fit.device.busy : NOT_MEASURED,
        ranking->need.source, fit.is_shared_and_measured || (fit.need > 0 && fit.available >= 0)};
}

size_t best_candidates(const struct ranking *ranking, struct ranked_node *best, size_t limit)
{
    const struct candidate *leaders[MAX_BEST_NODES];
    size_t count =
        ranking_leaders(ranking, leaders, limit < MAX_BEST_NODES ? limit : MAX_BEST_NODES);

    for (size_t i = 0; i < count; i++) {
        const struct candidate *leader = leaders[i];

        set_name(best[i].name, leader->name);
        best[i].score = leader->score;
        best[i].precedence = leader->precedence;
        best[i].cost = candidate_cost(ranking, leader);
        best[i].measured = figures_of(ranking, leader);
    }
    return count;
}
