/* The command line of rebalance. */
#ifndef SLICEWISE_CLI_REBALANCE_FLAGS_H
#define SLICEWISE_CLI_REBALANCE_FLAGS_H
#include "move_flags.h"
#include "rebalance.h"

struct rebalance_flags {
    struct move_flags moves;
    struct rebalance_settings settings;
    struct selector reconfigurable; /* that the settings may point to */
    int64_t interval;               /* seconds */
    const char *metrics_address;
    bool applies;
    bool watches;
    bool prints_json;
};

/* As parse_flags. */
bool rebalance_flags_parse(struct invocation *invocation, struct rebalance_flags *options);

#endif
