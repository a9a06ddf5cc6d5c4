#include "telemetry/masking.hpp"

#include "catch.hpp"

namespace gatehouse::telemetry {

TEST_CASE("a path's parameters keep their names and lose their values") {
    for (const auto& [path, expected] : {std::pair{"/a=b/c", "/a=b/c"},
                                         {"/cart;jsessionid=S", "/cart;jsessionid=***"},
                                         {"/a;x=1;y=2=3/b;S/c", "/a;x=***;y=***/b;***/c"},
                                         {"/a%20%3Bx=S/%3", "/a%20%3Bx=***/%3"},
                                         {"/;/a;;", "/;/a;;"}}) {
        CHECK(fmt::format("{}", MaskedPath{path}) == expected);
    }
}

}  // namespace gatehouse::telemetry
