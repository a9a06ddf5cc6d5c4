#include "route/audit/access_path.hpp"

#include <algorithm>
#include <filesystem>

#include "base/sort_unique.hpp"
#include "route/audit/example_request.hpp"
#include "route/files/file_server.hpp"
#include "routing/examples.hpp"

namespace gatehouse::route {
namespace {

using routing::Pattern;

std::vector<std::string> segments_of(std::string_view path) {
    std::vector<std::string> segments;
    while (!path.empty()) {
        if (const std::string_view segment = take_until(path, '/'); !segment.empty())
            segments.emplace_back(segment);
    }
    return segments;
}

// Each has only what describes its target.
std::vector<AccessPath> targets_of(const Route& route, bool is_fallback,
                                   const discovery::Locations& locations) {
    static const PathEdits no_edits;
    if (const filters::Filter* const handler = route.target->handler()) {
        const auto* const files = dynamic_cast<const FileServer*>(handler);
        const std::string target = files == nullptr ? "the handler " + handler->name : "the files";
        std::error_code ignored;
        std::vector<AccessPath> ways{
            {.target = target,
             .locations = {target},
             .base_path = files == nullptr ? "" : std::filesystem::canonical(files->root(), ignored),
             .edits = files == nullptr ? &no_edits : &files->edits()}};
        if (files != nullptr) ways.emplace_back(AccessPath{ways.front()}).index = files->index();
        return ways;
    }
    const auto* const forward = route.target->forward();
    if (forward == nullptr) return {};
    std::vector<AccessPath> ways;
    const auto add = [&](const std::shared_ptr<upstream::ServerSet>& server_set,
                         AccessPath::Through through) {
        if (!server_set) return;  // A refused app's may be missing.
        const bool names_a_host = forward->host == Forward::HostPolicy::fixed &&
                                  !server_set->service().ends_with(forward->fixed_host);
        const auto known = locations.find(server_set.get());
        ways.push_back(
            {.through = through,
             .target = "the service " + server_set->service(),
             .locations = known == locations.end() ? std::vector{server_set->service()} : known->second,
             .server_set = server_set,
             .base_path = forward->base_path,
             .host = names_a_host ? lower_case(forward->fixed_host) : "",
             .edits = &forward->path});
    };
    for (const Arm& arm : forward->arms) add(arm.server_set, AccessPath::Through::target);
    if (forward->mirror && !is_fallback) add(forward->mirror->server_set, AccessPath::Through::mirror);
    return ways;
}

Pattern outline_at_backend(const AccessPath& way) {
    std::vector<Pattern::Part> parts;
    Arena arena;
    for (const routing::Segment& segment :
         routing::Path::parse(way.base_path, arena).value_or(routing::Path{}).segments)
        parts.push_back({Pattern::Kind::literal, std::string{segment.text}});
    // A fallback edits under a pattern of its own, where one matches.
    const bool may_use_another_pattern =
        way.serving != way.matched.route && !way.serving->matcher.patterns.empty() && !way.edits->is_empty();
    const Pattern edited = way.is_rewritten ? way.edits->rewritten_outline()
                           : may_use_another_pattern
                               ? Pattern::of({{Pattern::Kind::any_segments}})
                               : way.edits->stripped_outline(*way.matched.pattern, way.paths);
    std::ranges::copy(edited.parts(), std::back_inserter(parts));
    for (const std::string& segment : segments_of(way.index))
        parts.push_back({Pattern::Kind::literal, segment});
    return Pattern::of(std::move(parts));
}

// Adds each beginning of `own`, joined to each ending of `wanted`. That undoes stripping, and most rewrites.
void add_splices(std::vector<std::string>& paths, const std::string& own, const std::string& wanted) {
    const std::string beginnings = own + '/';
    const std::string endings = wanted + '/';
    for (std::size_t length = 0; length != std::string::npos; length = beginnings.find('/', length + 1)) {
        for (std::size_t start = 0; start != std::string::npos; start = endings.find('/', start + 1))
            paths.push_back(beginnings.substr(0, length) + wanted.substr(start));
    }
}

// Adds the paths in which the wildcards of `pattern` stand for parts of `wanted`, since a rewrite may reorder
// them.
void add_fillings(std::vector<std::string>& paths, const Pattern& pattern,
                  const std::vector<std::string>& wanted) {
    constexpr std::size_t max_fillings = 2000;
    std::vector<std::string> so_far{""};
    for (const Pattern::Part& part : pattern.parts()) {
        const std::string own = routing::example_path(Pattern::of({part})).value_or("");
        std::vector<std::string> fillings{own};
        for (std::size_t first = 0; part.kind != Pattern::Kind::literal && first < wanted.size(); ++first) {
            std::string run = '/' + wanted[first];
            fillings.push_back(run);
            if (const std::size_t at = own.find('x'); part.expression && at != std::string::npos)
                fillings.push_back(std::string{own}.replace(at, 1, wanted[first]));
            for (std::size_t next = first + 1;
                 part.kind == Pattern::Kind::any_segments && next < wanted.size(); ++next)
                fillings.push_back(run += '/' + wanted[next]);
        }
        if (part.kind == Pattern::Kind::any_segments) fillings.emplace_back();
        for (const std::string& beginning : std::exchange(so_far, {})) {
            for (const std::string& filling : fillings) {
                if (so_far.size() < max_fillings) so_far.push_back(beginning + filling);
            }
        }
    }
    std::ranges::move(so_far, std::back_inserter(paths));
}

std::ptrdiff_t stretches_in(const Pattern& pattern) {
    return std::ranges::count(pattern.parts(), Pattern::Kind::any_segments, &Pattern::Part::kind);
}

// A sample has one character where its regular expression takes many.
Pattern with_wildcards(const std::string& sample) {
    std::vector<Pattern::Part> parts;
    for (const std::string& segment : segments_of(sample))
        parts.push_back(
            {segment.size() == 1 ? Pattern::Kind::any_segments : Pattern::Kind::literal, segment});
    return Pattern::of(std::move(parts));
}

}  // namespace

std::vector<AccessPath> AccessPath::of(const Route& route, const Route* claim,
                                       const discovery::Locations& locations) {
    std::vector<AccessPath> ways;
    for (const Pattern& pattern : route.matcher.patterns) {
        const auto paths = claim == nullptr ? pattern : narrowed_to(claim->matcher.patterns.front(), pattern);
        for (const Route* serving = &route; paths && serving != nullptr;
             serving = serving->next_after(route)) {
            for (AccessPath& way : targets_of(*serving, serving != &route, locations)) {
                way.matched = {&route, &pattern, claim};
                way.serving = serving;
                if (serving != &route) way.through = Through::fallback;
                way.paths = *paths;
                for (const bool is_rewritten : {false, true}) {
                    if (is_rewritten != way.edits->new_path().has_value() && !way.edits->regex()) continue;
                    way.is_rewritten = is_rewritten;
                    way.backend_paths = outline_at_backend(way);
                    ways.push_back(way);
                }
            }
        }
    }
    return ways;
}

std::optional<AccessPath> AccessPath::within(const Pattern& pattern) const {
    const auto narrowed = covers(pattern, paths) ? paths : narrowed_to(paths, pattern);
    if (!narrowed || !routing::example_path(paths, pattern)) return std::nullopt;
    AccessPath way = *this;
    way.known_paths_to.clear();
    way.paths = *narrowed;
    way.backend_paths = outline_at_backend(way);
    return way;
}

std::optional<std::string> AccessPath::backend_path(const std::string& path,
                                                    std::string_view key_value) const {
    ExampleRequest request{path};
    if (!request.is_for(*matched.pattern)) return std::nullopt;
    const std::vector<http::Key> keys =
        edits->new_path() ? edits->new_path()->keys() : std::vector<http::Key>{};
    request.supply(keys, key_value);
    const auto& own = serving->matcher.patterns;
    const auto fitting = std::ranges::find_if(own, [&](const Pattern& each) { return request.is_for(each); });
    const auto there = request.backend_path(
        base_path, *edits, serving == matched.route || fitting == own.end() ? *matched.pattern : *fitting);
    // What has a dot in its name is taken for a file, which has no index.
    if (!there || (!index.empty() && there->find('.', there->rfind('/')) != std::string::npos))
        return std::nullopt;
    return *there + index;
}

std::vector<std::string> AccessPath::paths_to(const std::string& backend) const {
    constexpr std::size_t max_remembered = 256;
    if (known_paths_to.size() >= max_remembered) known_paths_to.clear();
    const auto [known, is_new] = known_paths_to.try_emplace(backend);
    if (is_new) known->second = search_paths_to(backend);
    return known->second;
}

std::vector<std::string> AccessPath::search_paths_to(const std::string& backend) const {
    if (!backend.ends_with(index) || !ExampleRequest{backend}.is_for(backend_paths)) return {};
    const std::string wanted = backend.substr(0, backend.size() - index.size());
    const std::vector<std::string> segments = segments_of(wanted);
    std::vector<std::string> candidates;
    if (edits->is_empty()) {
        add_splices(candidates, "", wanted);
    } else if (const auto examples = routing::example_paths(paths, paths); !examples.empty()) {
        add_splices(candidates, examples.front(), wanted);
        add_splices(candidates, examples.back(), wanted);
    }
    // Each further "**" multiplies the fillings, and the rewrite knows only those of the route's own pattern.
    if (edits->new_path())
        add_fillings(candidates,
                     stretches_in(paths) > stretches_in(*matched.pattern) ? *matched.pattern : paths,
                     segments);
    if (is_rewritten && edits->regex()) {
        std::vector<std::string> stripped;
        for (const std::string& sample : edits->regex()->samples())
            add_fillings(stripped, with_wildcards(sample), segments);
        sort_unique(stripped);
        const std::string own = routing::example_path(paths).value_or("") + '/';
        for (std::size_t length = 0; length != std::string::npos; length = own.find('/', length + 1)) {
            for (const std::string& rest : stripped) candidates.push_back(own.substr(0, length) + rest);
            if (!edits->strips()) break;
        }
    }
    std::ranges::replace(candidates, std::string{}, std::string{"/"});
    sort_unique(candidates);

    const bool has_keys = edits->new_path() && !edits->new_path()->keys().empty();
    std::erase_if(candidates, [&](const std::string& path) {
        const auto arrives_with = [&](std::string_view key_value) {
            return backend_path(path, key_value) == backend;
        };
        return !arrives_with("x") && !(has_keys && std::ranges::any_of(segments, arrives_with));
    });
    return candidates;
}

}  // namespace gatehouse::route
