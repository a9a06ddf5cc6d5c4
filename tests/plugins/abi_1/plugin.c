/* Uses every function of the first gh_host, and every field of the first gh_fetch that the host fills in. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gatehouse/abi.h"

#define TRY(call)                             \
    do {                                      \
        const gh_status outcome = (call);     \
        if (outcome != GH_OK) return outcome; \
    } while (0)

typedef struct instance {
    int64_t factor;
    gh_counter* ended;
} instance;

static const gh_text none = {NULL, 0};

static gh_text text(const char* string) {
    return (gh_text){string, strlen(string)};
}

static gh_status create(void** created, gh_call* call) {
    instance settings = {1, NULL};
    call->host->get_number(call, GH_CONFIG, text("factor"), 0, &settings.factor);
    TRY(call->host->counter(call, text("ended"), &settings.ended));
    *created = malloc(sizeof settings);
    if (*created == NULL) return GH_FAILED;
    memcpy(*created, &settings, sizeof settings);
    return GH_OK;
}

static void log_elsewhere(void* host) {
    const gh_host* functions = host;
    gh_context context;
    functions->get_context(&context);
    functions->swap_context(&context);
    functions->log(GH_INFO, text("first ABI offloaded"));
    functions->swap_context(&context);
}

static gh_status on_request(void* self, gh_call* call) {
    const gh_host* host = call->host;
    gh_text body;
    TRY(host->read_body(call, 1024, &body));
    TRY(host->sleep(call, 1));
    TRY(host->offload(call, none, log_elsewhere, NULL, (void*)host));

    gh_fetch fetch = {.size = sizeof fetch, .service = text("app"), .method = text("POST"), .body = body};
    gh_fetch* const fetches[] = {&fetch};
    TRY(host->get(call, GH_PATH, none, 0, &fetch.target));
    TRY(host->fetch(call, fetches, 1));
    if (fetch.error.size > 0 || fetch.response_header_count == 0) return GH_FAILED;

    char answer[128];
    snprintf(answer, sizeof answer, "%d %.*s", (int)(fetch.status * ((instance*)self)->factor),
             (int)fetch.response_body.size, fetch.response_body.data);
    TRY(host->set(call, GH_VARIABLE, text("answer"), text(answer)));
    TRY(host->remove(call, GH_REQUEST_HEADER, text("x-secret")));
    call->state = self;
    return GH_OK;
}

static gh_status on_response(void* self, gh_call* call) {
    const gh_host* host = call->host;
    gh_text answer;
    if (call->state != self) return GH_FAILED;
    TRY(host->get(call, GH_KEY, text("var:answer"), 0, &answer));
    TRY(host->respond(call, 200, answer));
    TRY(host->set_number(call, GH_STATUS, 201));
    return host->add(call, GH_RESPONSE_HEADER, text("x-abi"), text("1"));
}

static gh_status on_end(void* self, gh_call* call) {
    call->host->count(((instance*)self)->ended, 1);
    return GH_OK;
}

const gh_plugin gatehouse_plugin = {
    .size = sizeof(gh_plugin),
    .abi_version = GH_ABI_VERSION,
    .create = create,
    .destroy = free,
    .on_request = on_request,
    .on_response = on_response,
    .on_end = on_end,
};
