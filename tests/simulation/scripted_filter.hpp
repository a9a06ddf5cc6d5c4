#pragma once

#include "filters/filter.hpp"
#include "scheduler.hpp"

namespace gatehouse::simulation {

// A filter, or a handler, that draws for each request and each response what to do: wait, read the body,
// replace it, transform it as it streams by, answer or fail.
class ScriptedFilter final : public filters::Filter {
public:
    ScriptedFilter(Scheduler& scheduler, std::string own_name, bool is_handler)
        : Filter{std::move(own_name)}, scheduler_{scheduler}, is_handler_{is_handler} {}

    std::unique_ptr<filters::StreamFilter> create_stream(filters::FilterContext& context) const override;

private:
    class Stream;
    class Transformer;

    Scheduler& scheduler_;
    bool is_handler_;
};

}  // namespace gatehouse::simulation
