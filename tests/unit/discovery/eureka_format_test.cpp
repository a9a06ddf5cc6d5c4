#include "discovery/eureka_format.hpp"

#include "catch.hpp"

namespace gatehouse::discovery {
namespace {

EurekaApplications registry_of(const std::string& applications, bool prefer_ip = false) {
    const auto result =
        parse_eureka_applications(R"({"applications":{"application":)" + applications + "}}", prefer_ip);
    REQUIRE(result);
    return *result;
}

EurekaApplications orders_of(const std::string& instances, bool prefer_ip = false) {
    return registry_of(R"({"name":"ORDERS","instance":)" + instances + "}", prefer_ip);
}

std::string servers_of(const EurekaApplications& registry, const std::string& name = "orders") {
    std::string names;
    for (const upstream::Instance& each : registry.by_name.at(name)) {
        names += (names.empty() ? "" : " ") + each.endpoint.text();
    }
    return names;
}

TEST_CASE("Eureka's instances that are up are listed sorted, and once") {
    const auto registry = orders_of(R"([
        {"hostName":"b", "status":"UP", "port":{"$":80, "@enabled":"true"}},
        {"hostName":"A", "status":"up", "port":{"$":"81", "@enabled":true}},
        {"hostName":"b", "port":{"$":80}},
        {"hostName":"c", "status":"STARTING", "port":{"$":80}},
        {"hostName":"d", "status":"OUT_OF_SERVICE", "port":{"$":80}}])");
    CHECK(servers_of(registry) == "a:81 b:80");
    CHECK(registry.skipped_instances == 0);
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

TEST_CASE("a malformed instance is skipped and counted") {
    const auto registry = orders_of(R"([7, {}, {"hostName":"a b"}, {"hostName":["a"]},
        {"hostName":"a", "port":{"$":65536}}, {"hostName":"a", "port":{"$":-1}}, {"hostName":"a", "port":{"$":0}},
        {"hostName":"a", "port":{"$":80, "@enabled":false}}, {"hostName":"good"}])");
    CHECK(servers_of(registry) == "good:7001");
    CHECK(registry.skipped_instances == 8);
}

TEST_CASE("an empty registry is an answer, and anything but a registry is an error") {
    CHECK(registry_of("[]").by_name.empty());
    CHECK(servers_of(orders_of(R"({"hostName":"a", "status":"DOWN"})")).empty());
    for (const char* text :
         {"", "<applications/>", "{}", "[]", R"({"applications":null})", R"({"applications":{)"}) {
        CAPTURE(text);
        CHECK_FALSE(parse_eureka_applications(text, false));
    }
    CHECK_FALSE(parse_eureka_applications(std::string(100'000, '['), false));
}

}  // namespace
}  // namespace gatehouse::discovery
