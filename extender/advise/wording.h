/* The sentences and commands of the advice, the same in text and in JSON. */
#ifndef SLICEWISE_ADVISE_WORDING_H
#define SLICEWISE_ADVISE_WORDING_H

#include "advise.h"

enum {
    MOST_STEPS = 8,
    MOST_CAVEATS = 8,
};

/* Lines end in a newline. Names from the cluster are already printable. */
struct step {
    struct buffer text; /* one sentence or more, without a newline */
    struct buffer config;
    struct buffer commands;
};

struct wording {
    struct buffer title;
    struct step steps[MOST_STEPS];
    size_t step_count;
    struct buffer caveats[MOST_CAVEATS];
    size_t caveat_count;
};

void wording_build(struct wording *wording, const struct advice *advice,
                   const struct proposal *proposal);

/* Fails `output` if any part of the wording had failed. */
void wording_free(struct wording *wording, struct buffer *output);

/* For example "4 x 1g.24gb, 2 x 2g.48gb". */
void put_devices(struct buffer *text, const struct mig_card *card,
                 const struct mig_devices *devices);

/* config.yaml for the MIG manager, and a config for the device plugin. */
void put_mig_config(struct buffer *yaml, const struct proposal *proposal);
void put_plugin_config(struct buffer *yaml, const struct proposal *proposal);

const char *passed_over_code(enum obstacle obstacle);
const char *passed_over_text(enum obstacle obstacle);

#endif
