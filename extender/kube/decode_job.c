#include "decoder.h"
#include "policy/model/workload.h"
#include "policy/quantity.h"

struct job_object job_decode(const cJSON *json)
{
    const cJSON *metadata = json_object(json, "metadata");
    const cJSON *spec = json_object(json, "spec");
    const char *name = json_string(metadata, "name");
    const char *namespace_name = json_string(metadata, "namespace");
    int64_t pods =
        min64(json_integer(spec, "parallelism", 1), json_integer(spec, "completions", INT32_MAX));

    return (struct job_object){
        .workload =
            workload_id(namespace_name ? namespace_name : "default", "Job", name ? name : ""),
        .pods = (int32_t)min64(max64(pods, 0), INT32_MAX),
    };
}
