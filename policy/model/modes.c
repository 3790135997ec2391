#include <strings.h>

#include "policy/model/settings.h"

const char *mode_name(enum gpu_mode mode)
{
    static const char *const names[MODE_COUNT] = {"whole", "mig", "time-sliced", "mps", "unknown"};

    return names[mode];
}

static bool word_is(const char *word, size_t length, const char *name)
{
    return strlen(name) == length && strncasecmp(word, name, length) == 0;
}

static mode_set mode_of_word(const char *word, size_t length)
{
    for (enum gpu_mode mode = MODE_WHOLE; mode < MODE_UNKNOWN; mode++) {
        if (word_is(word, length, mode_name(mode))) {
            return MODE_BIT(mode);
        }
    }
    /* NVIDIA's spelling. */
    return word_is(word, length, "time-slicing") ? MODE_BIT(MODE_TIME_SLICED) : 0;
}

bool modes_parse(const char *text, mode_set *modes)
{
    static const char separators[] = ", \t\r\n";
    mode_set found = 0;

    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        mode_set mode = mode_of_word(text, length);

        if (!mode) {
            return false;
        }
        found |= mode;
        text += length;
    }
    *modes = found;
    return found != 0;
}
