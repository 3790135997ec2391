/* The flags that advise and rebalance share. */
#ifndef SLICEWISE_CLI_MOVE_FLAGS_H
#define SLICEWISE_CLI_MOVE_FLAGS_H
#include "policy/plan/advice.h"
#include "source.h"

struct move_flags {
    struct source source;
    const char *config_path;
    const char *namespace_name;
    bool all_namespaces;
    const char *selector;
    const char *most_moves;
    const char *output;
};

/* clang-format off */
#define MOVE_FLAGS(flags)                                                                          \
    SOURCE_FLAGS((flags).source),                                                                  \
    PROMETHEUS_FLAGS((flags).source),                                                              \
    {"config", "FILE", "slicewise's config file", .text = &(flags).config_path},                   \
    {"namespace", "NAME", "help only this namespace's waiting pods (default: all)", 'n',           \
     .text = &(flags).namespace_name},                                                             \
    ALL_NAMESPACES_FLAG((flags).all_namespaces),                                                   \
    {"selector", "LABELS", "change only the nodes with these labels", 'l',                         \
     .text = &(flags).selector},                                                                   \
    {"max-moves", "N", "most pods to move for one pod or gang (default 4)",                        \
     .text = &(flags).most_moves},                                                                 \
    {"output", "FORMAT", "text (default) or json", 'o', .text = &(flags).output}
/* clang-format on */

/* Reports a usage error. */
enum exit_code move_flags_read(const struct move_flags *flags, const struct invocation *invocation,
                               struct advice_options *options, bool *prints_json);

/* Opens the source with the config, and checks the selector. Close the source either way. */
enum exit_code move_flags_open(struct move_flags *flags, const struct invocation *invocation,
                               const struct advice_options *options, enum source_use use);

#endif
