/* The page's search of pods. A saved page does the same by itself: see page/search.js. */
#ifndef SLICEWISE_STATUS_SEARCH_H
#define SLICEWISE_STATUS_SEARCH_H

#include "status.h"

/* 0 unless the pod matches every word, and higher for each word that is one of its names in full.
 * A word such as "namespace:ml" is a filter, which only that exact value passes. */
int32_t search_relevance(const char *search, const struct status_pod *item, const char *model);

#endif
