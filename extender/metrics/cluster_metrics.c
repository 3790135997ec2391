#include "cluster_metrics.h"

#include "exposition.h"

bool write_cluster_metrics(struct buffer *text, struct cache *cache)
{
    put_value(begin_gauge(text, "cache_synced", "1 once the whole cluster has been read."),
              cache_is_synced(cache));
    return true;
}
