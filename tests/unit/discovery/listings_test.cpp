#include "catch.hpp"
#include "discovery/feed.hpp"
#include "discovery/registry/saved_format.hpp"

namespace gatehouse::discovery {
namespace {

// Files in this form exist, so this text never changes.
constexpr std::string_view format_1 =
    R"({"format":1,"services":{"orders":[{"id":"o-1","aliases":["shop"],"host":"a","port":8443,"secure":true,)"
    R"("weight":3,"zone":"z","metadata":{"version":"2"}}]}})";

TEST_CASE("a saved list of format 1 opens whole, and is written back the same") {
    const RecordsByService expected{{"orders",
                                     {{.id = "o-1",
                                       .aliases = {"shop"},
                                       .instance = upstream::ListedServer{.endpoint = {"a", 8443},
                                                                          .weight = 3,
                                                                          .zone = "z",
                                                                          .metadata = {{"version", "2"}},
                                                                          .is_secure = true}}}}};
    const SavedListDefaults presumed{{{"http://a", "http://b"}, "dc1"}, WallTime{1000s}};
    const auto migrated = parse_saved_list(format_1, presumed);
    REQUIRE(migrated);
    const auto again =
        parse_saved_list(format_saved_list(migrated->registry, migrated->confirmed_at, migrated->services),
                         {{{"http://other"}}, WallTime{2000s}});
    REQUIRE(again);
    for (const SavedContent& saved : {*migrated, *again}) {
        CHECK(saved.services == expected);
        CHECK(saved.registry == presumed.registry);
        CHECK(saved.confirmed_at == Confirmations{{"orders", presumed.confirmed_at}});
    }
}

TEST_CASE("a registry is the same while it has a node in common and the same scope") {
    const RegistryAddress address{{"http://a", "http://b"}, "dc1"};
    CHECK(address.is_same_registry({{"http://b", "http://c"}, "dc1"}));
    CHECK_FALSE(address.is_same_registry({{"http://c"}, "dc1"}));
    CHECK_FALSE(address.is_same_registry({address.urls, "dc2"}));
}

TEST_CASE("a saved list that is cut anywhere, or of an unknown format, is refused") {
    for (std::size_t size = 0; size < format_1.size(); ++size)
        REQUIRE_FALSE(parse_saved_list(format_1.substr(0, size), {}));
    CHECK_FALSE(parse_saved_list(R"({"format":2,"services":{}})", {}));
}

TEST_CASE("weights are scaled into range within each priority, and only where they must be") {
    Listing listing{{.weight = 60'000},
                    {.weight = 30'000},
                    {.weight = 0},
                    {.weight = 2, .priority = 1},
                    {.weight = 7, .priority = 1}};
    fit_weights(listing);
    CHECK(std::ranges::equal(listing, std::array{1000U, 500U, 1U, 2U, 7U}, {},
                             &upstream::ListedServer::weight));
}

}  // namespace
}  // namespace gatehouse::discovery
