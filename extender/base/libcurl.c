/* CURLE_OUT_OF_MEMORY must not end the process: libcurl also says that of an overlong header. */
#include "base/libcurl.h"

#include <string.h>

#include "policy/model/memory.h"

static void *allocate(size_t size)
{
    return xreallocarray(NULL, size, 1);
}

static void *reallocate(void *memory, size_t size)
{
    return xreallocarray(memory, size, 1);
}

static char *duplicate(const char *text)
{
    return allocated(strdup(text));
}

bool libcurl_start(struct error *error)
{
    CURLcode code =
        curl_global_init_mem(CURL_GLOBAL_DEFAULT, allocate, free, reallocate, duplicate, xcalloc);

    return code == CURLE_OK || FAIL(error, "cannot start libcurl: %s", curl_easy_strerror(code));
}
