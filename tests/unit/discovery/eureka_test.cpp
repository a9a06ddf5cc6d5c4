#include <fmt/core.h>

#include "catch.hpp"
#include "discovery/eureka/changes.hpp"

namespace gatehouse::discovery::eureka {
namespace {

// In pieces of three bytes, as any may come.
Result<Answer> parse_answer(std::string_view text, Extent extent, bool prefer_ip) {
    AnswerParser parser{answer_format(extent, prefer_ip)};
    for (std::size_t at = 0; at < text.size(); at += 3) {
        if (const auto error = parser.write(text.substr(at, 3))) return *error;
    }
    return read_answer(parser.finish());
}

Answer answer_of(const std::string& applications, Extent extent, bool prefer_ip = false) {
    const auto result =
        parse_answer(R"({"applications":{"application":)" + applications + "}}", extent, prefer_ip);
    REQUIRE(result);
    return *result;
}

void store_in(Directory& directory, const RecordsByService& services) {
    for (const auto& [name, records] : services) directory.store(name, records);
}

Directory registry_of(const std::string& applications, bool prefer_ip = false) {
    Directory directory;
    store_in(directory, answer_of(applications, Extent::whole, prefer_ip).listed);
    return directory;
}

Directory orders_of(const std::string& instances, bool prefer_ip = false) {
    return registry_of(R"({"name":"ORDERS","instance":)" + instances + "}", prefer_ip);
}

std::string servers_of(const Directory& registry, const std::string& name = "orders") {
    std::string names;
    for (const upstream::ListedServer& each : registry.listing(name))
        names += (names.empty() ? "" : " ") + each.endpoint.text();
    return names;
}

// Applications called s0, s1..., with these numbers of instances.
RecordsByService fleet_of(std::initializer_list<int> sizes) {
    RecordsByService services;
    for (const int size : sizes) {
        Records& records = services[fmt::format("s{}", services.size())];
        for (int index = 0; index < size; ++index)
            records.push_back({.id = fmt::format("{:03}", index),
                               .instance = upstream::ListedServer{{fmt::format("h{}", index), 80}}});
    }
    return services;
}

TEST_CASE("Eureka's instances that are up are listed sorted, and once") {
    const auto registry = orders_of(R"([
        {"hostName":"b", "status":"UP", "port":{"$":80, "@enabled":"true"}},
        {"hostName":"A", "status":"up", "port":{"$":"81", "@enabled":true}},
        {"hostName":"b", "port":{"$":80}},
        {"hostName":"c", "status":"STARTING", "port":{"$":80}},
        {"hostName":"d", "status":"OUT_OF_SERVICE", "port":{"$":80}}])");
    CHECK(servers_of(registry) == "a:81 b:80");
}

TEST_CASE("a list of one may lack its brackets, and an instance its port") {
    CHECK(servers_of(orders_of(R"({"hostName":"a"})")) == "a:7001");
}

TEST_CASE("an instance goes by its name or its address as preferred, or else by the other") {
    const std::string instances =
        R"([{"hostName":"a", "ipAddr":"2001:db8::1"}, {"hostName":"b"}, {"ipAddr":"192.0.2.1"}])";
    CHECK(servers_of(orders_of(instances)) == "192.0.2.1:7001 a:7001 b:7001");
    CHECK(servers_of(orders_of(instances, true)) == "192.0.2.1:7001 [2001:db8::1]:7001 b:7001");
}

TEST_CASE("a VIP address gathers instances across applications, ahead of an application's name") {
    const auto registry = registry_of(R"([
        {"name":"ORDERS", "instance":[{"hostName":"a", "vipAddress":"Shop, old"}]},
        {"name":"NEXT", "instance":[{"hostName":"b", "vipAddress":"orders,shop"}]}])");
    CHECK(servers_of(registry, "shop") == "a:7001 b:7001");
    CHECK(servers_of(registry, "old") == "a:7001");
    CHECK(servers_of(registry, "orders") == "b:7001");
    CHECK(servers_of(registry, "next") == "b:7001");
}

TEST_CASE("a malformed instance is skipped and marked") {
    const auto registry = orders_of(R"([7, {}, {"hostName":"a b"}, {"hostName":["a"]},
        {"hostName":"a", "port":{"$":65536}}, {"hostName":"a", "port":{"$":-1}}, {"hostName":"a", "port":{"$":0}},
        {"hostName":"a", "port":{"$":80, "@enabled":false}}, {"hostName":"good"}])");
    CHECK(servers_of(registry) == "good:7001");
    CHECK(std::ranges::count_if(registry.records_of("orders"), &Record::is_malformed) > 0);
}

TEST_CASE("an empty registry is an answer, and anything but a registry is an error") {
    CHECK(registry_of("[]").services().empty());
    CHECK(servers_of(orders_of(R"({"hostName":"a", "status":"DOWN"})")).empty());
    for (const char* text :
         {"", "<applications/>", "{}", "[]", R"({"applications":null})", R"({"applications":{)"}) {
        CAPTURE(text);
        CHECK_FALSE(parse_answer(text, Extent::whole, false));
    }
    CHECK_FALSE(parse_answer(std::string(100'000, '['), Extent::whole, false));
}

TEST_CASE("a delta adds, changes and deletes, however often it is applied, and the hash follows") {
    Directory ours = orders_of(R"([{"hostName":"a"}, {"hostName":"b"}])");
    const Answer delta = answer_of(R"({"name":"ORDERS","instance":[{"hostName":"a", "actionType":"DELETED"},
        {"hostName":"b", "status":"DOWN", "actionType":"MODIFIED"}, {"hostName":"c", "actionType":"ADDED"}]})",
                                   Extent::delta);
    for (int round = 0; round < 2; ++round) {
        store_in(ours, changes_from_delta(ours, delta));
        CHECK(servers_of(ours) == "c:7001");
        CHECK(hash_of(ours.services()) == "DOWN_1_UP_1_");
    }
}

TEST_CASE("only a mass disappearance earns grace") {
    const auto kept = [](std::initializer_list<int> before, std::initializer_list<int> after) {
        Directory ours;
        store_in(ours, fleet_of(before));
        return changes_from_whole(ours, fleet_of(after), TimePoint{1h}).newly_kept;
    };
    CHECK(kept({1}, {}) == 1);
    CHECK(kept({4, 4}, {1, 2}) == 5);
    CHECK(kept({10, 1, 1, 1}, {10}) == 3);
    CHECK(kept({4, 4}, {2, 2}) == 0);
    CHECK(kept({9, 1}, {1, 1}) == 0);
    CHECK(kept({20, 1, 1, 1}, {20}) == 0);
}

TEST_CASE("further empty answers do not prolong grace, and it ends on time") {
    Directory ours;
    store_in(ours, fleet_of({1}));
    for (const TimePoint end : {TimePoint{1h}, TimePoint{2h}})
        store_in(ours, changes_from_whole(ours, {}, end).changes);
    CHECK(hash_of(ours.services()).empty());
    store_in(ours, changes_from_end_of_grace(ours, TimePoint{1h} - 1ns));
    CHECK(servers_of(ours, "s0") == "h0:80");
    store_in(ours, changes_from_end_of_grace(ours, TimePoint{1h}));
    CHECK(ours.services().empty());
}

}  // namespace
}  // namespace gatehouse::discovery::eureka
