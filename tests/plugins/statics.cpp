// Counts requests in each kind of global. Built without hidden visibility, the first two become GNU unique
// symbols, which the loader would share between all copies of the file.

#include "gatehouse/plugin.hpp"

extern "C" int next_linked_tally();

inline int& in_inline_function() {
    static int tally = 0;
    return tally;
}

template <typename Tag>
struct InTemplate {
    static inline int tally = 0;
};

int plain_tally = 0;

struct Statics {
    void on_request(gatehouse::Request& request) {
        request.respond(200, "inline=" + std::to_string(++in_inline_function()) +
                                 " template=" + std::to_string(++InTemplate<Statics>::tally) +
                                 " plain=" + std::to_string(++plain_tally) +
                                 " linked=" + std::to_string(next_linked_tally()));
    }
};

GATEHOUSE_PLUGIN(Statics)
