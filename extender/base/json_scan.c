#include "json_scan.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/json.h"

enum {
    LANES = 16,
    BLOCK_BYTES = 64,
};

/* Comparing one gives -1 in each lane that matches, and 0 in the rest. */
typedef signed char lanes __attribute__((vector_size(LANES)));

/* A bit for each byte of a block, the lowest for the first. */
struct marks {
    uint64_t quotes;
    uint64_t backslashes;
    uint64_t openers;
    uint64_t closers;
    uint64_t unprintable; /* in ASCII */
};

static inline uint64_t bits_of(lanes matches)
{
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8((__m128i)matches);
#else
    uint64_t bits = 0;

    for (int lane = 0; lane < LANES; lane++) {
        bits |= (uint64_t)(matches[lane] & 1) << lane;
    }
    return bits;
#endif
}

/* Inlined, so that each caller pays only for the marks that it reads. */
__attribute__((always_inline)) static inline struct marks mark_block(const char *at,
                                                                     const char *end)
{
    const signed char square_to_curly = '{' - '[';
    struct marks marks = {0};
    char padded[BLOCK_BYTES];

    if (end - at < BLOCK_BYTES) {
        memset(padded, ' ', sizeof padded);
        at = memcpy(padded, at, (size_t)(end - at));
    }
#pragma GCC unroll 4
    for (int offset = 0; offset < BLOCK_BYTES; offset += LANES) {
        lanes bytes;

        memcpy(&bytes, at + offset, sizeof bytes);
        marks.quotes |= bits_of(bytes == '"') << offset;
        marks.backslashes |= bits_of(bytes == '\\') << offset;
        marks.openers |= bits_of((bytes | square_to_curly) == '{') << offset;
        marks.closers |= bits_of((bytes | square_to_curly) == '}') << offset;
        marks.unprintable |= bits_of((bytes < ' ') | (bytes > '~')) << offset;
    }
    return marks;
}

/* What one block leaves open for the next. */
struct carry {
    uint64_t escaped; /* 1 or 0 */
    uint64_t quoted;  /* all ones or all zeros */
};

static uint64_t escaped_bytes(uint64_t backslashes, struct carry *carry)
{
    uint64_t escaped = carry->escaped;

    carry->escaped = 0;
    for (uint64_t left = backslashes & ~escaped; left; left &= ~escaped) {
        uint64_t first = left & -left;

        escaped |= first << 1;
        carry->escaped = first >> (BLOCK_BYTES - 1);
        left ^= first;
    }
    return escaped;
}

/* A byte is inside a string if an odd number of quotes comes before it. */
static uint64_t quoted_bytes(const struct marks *marks, struct carry *carry)
{
    uint64_t quoted = marks->quotes & ~escaped_bytes(marks->backslashes, carry);

#pragma GCC unroll 6
    for (int shift = 1; shift < BLOCK_BYTES; shift *= 2) {
        quoted ^= quoted << shift;
    }
    quoted ^= carry->quoted;
    carry->quoted = -(quoted >> (BLOCK_BYTES - 1));
    return quoted;
}

static const char *skip_container(const char *start, const char *end)
{
    struct carry carry = {0};
    int64_t depth = 0;

    for (ptrdiff_t done = 0; done < end - start; done += BLOCK_BYTES) {
        struct marks marks = mark_block(start + done, end);
        uint64_t brackets = (marks.openers | marks.closers) & ~quoted_bytes(&marks, &carry);

        for (; brackets; brackets &= brackets - 1) {
            int place = __builtin_ctzll(brackets);

            depth += 2 * (int64_t)(marks.openers >> place & 1) - 1;
            if (depth == 0) {
                return start + done + place + 1;
            }
        }
    }
    return NULL;
}

static const char *skip_string(const char *at, const char *end)
{
    while ((at = memchr(at + 1, '"', (size_t)(end - at - 1)))) {
        const char *run = at;
        while (run[-1] == '\\') {
            run--;
        }
        if ((at - run) % 2 == 0) {
            return at + 1;
        }
    }
    return NULL;
}

const char *json_skip_value(const char *at, const char *end)
{
    if (at == end) {
        return NULL;
    }
    if (*at == '"') {
        return skip_string(at, end);
    }
    if (*at == '{' || *at == '[') {
        return skip_container(at, end);
    }
    while (at < end && !json_is_space(*at) && *at != ',' && *at != '}' && *at != ']') {
        at++;
    }
    return at;
}

bool json_is_plain(struct span text, size_t *quotes)
{
    *quotes = 0;
    for (size_t done = 0; done < text.length; done += BLOCK_BYTES) {
        struct marks marks = mark_block(text.start + done, text.start + text.length);

        if (marks.unprintable | marks.backslashes) {
            return false;
        }
        *quotes += (size_t)__builtin_popcountll(marks.quotes);
    }
    return true;
}
