/* Shared objects that cannot be used. A macro chooses the defect. */

#include "gatehouse/abi.h"

#ifdef UNRESOLVED
gh_status defined_nowhere(void);
#endif

static gh_status on_request(void* instance, gh_call* call) {
    (void)instance;
    (void)call;
#ifdef UNRESOLVED
    return defined_nowhere();
#else
    return GH_OK;
#endif
}

#ifdef NO_SYMBOL
#define gatehouse_plugin misspelt_plugin
#endif

const gh_plugin gatehouse_plugin = {
#if defined SHORT_TABLE
    .size = offsetof(gh_plugin, on_request),
#elif !defined NO_SIZE
    .size = sizeof(gh_plugin),
#endif
#ifdef NEWER_ABI
    .abi_version = GH_ABI_VERSION + 1,
#else
    .abi_version = GH_ABI_VERSION,
#endif
    .on_request = on_request,
};
