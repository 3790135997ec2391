/* A config file, from its bytes through the YAML loader to decisions made under it. */
#include "cluster.h"
#include "fuzz.h"

static void require_printable(struct span text)
{
    for (size_t i = 0; i < text.length; i++) {
        REQUIRE(text.start[i] == '\n' || (unsigned char)text.start[i] >= ' ');
    }
}

void fuzz_one(struct span input)
{
    struct buffer problems = {0};
    const char *path = fuzz_file(input);
    const struct config *config = config_load(path, &problems);

    if (config) {
        REQUIRE(problems.length == 0);
        REQUIRE(!config_restart_key(config, config));
        check_and_free(sample_cache(config));
        config_release(config);
    } else {
        REQUIRE(text_starts_with(buffer_text(&problems), path));
        require_printable(buffer_span(&problems));
    }
    buffer_free(&problems);
}
