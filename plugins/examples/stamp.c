/* A filter in plain C. It sets the request header x-stamp.
 *
 *   [plugins.stamp]
 *   file = "libstamp.so"
 *   config = { value = "edge-1" }
 */

#include <stdlib.h>
#include <string.h>

#include <gatehouse/abi.h>

#define TEXT(literal) ((gh_text){literal, sizeof(literal) - 1})

struct stamp {
    size_t size;
    char value[];
};

static gh_status create(void** instance, gh_call* call) {
    gh_text value = {NULL, 0};
    const gh_status status = call->host->get(call, GH_CONFIG, TEXT("value"), 0, &value);
    if (status == GH_ABSENT) call->host->set(call, GH_ERROR, TEXT(""), TEXT("needs \"value\""));
    if (status != GH_OK) return GH_FAILED;

    /* The host's text lasts only until this hook returns. */
    struct stamp* stamp = malloc(sizeof *stamp + value.size);
    if (stamp == NULL) return GH_FAILED;
    stamp->size = value.size;
    memcpy(stamp->value, value.data, value.size);
    *instance = stamp;
    return GH_OK;
}

static gh_status on_request(void* instance, gh_call* call) {
    const struct stamp* stamp = instance;
    return call->host->set(call, GH_REQUEST_HEADER, TEXT("x-stamp"), (gh_text){stamp->value, stamp->size});
}

const gh_plugin gatehouse_plugin = {
    .size = sizeof(gh_plugin),
    .abi_version = GH_ABI_VERSION,
    .flags = GH_NEVER_PARKS,
    .create = create,
    .destroy = free,
    .on_request = on_request,
};
