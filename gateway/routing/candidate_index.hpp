#pragma once

#include <map>
#include <unordered_map>

#include "routing/matcher.hpp"
#include "routing/regex_set.hpp"

namespace gatehouse::routing {

// Narrows down many candidates that a table's tree cannot tell apart, in time that grows with the request and
// not with their number. Each is filed under one thing that a request must have for it, the one that fewest
// others share: a value of a header, a parameter or a cookie, a segment of the path, or the client's network.
// Immutable. The matchers outlive it.
class CandidateIndex {
public:
    struct Candidate {
        const Matcher* matcher;
        const Pattern* pattern;
    };

    explicit CandidateIndex(std::span<const Candidate> candidates);

    // The indexes, in ascending order, of all that can match, and perhaps others. They are valid until the
    // thread's next call.
    std::span<const std::size_t> find(const Request& request) const;
    // The same for all whose patterns can match, whatever their conditions.
    std::span<const std::size_t> find_by_path(const Request& request) const;

private:
    using Postings = std::vector<std::size_t>;
    template <typename T>
    using ByText = std::unordered_map<std::string, T, TextHash, std::equal_to<>>;

    // Those that ask something of one header, say, or of one segment.
    struct Values {
        void compile(bool is_of_path);

        Postings any;
        ByText<Postings> by_text;
        std::map<std::string, Postings> by_regex;
        std::vector<const Postings*> of_regexes;  // In the order of the sets.
        RegexSet regexes;
        RegexSet caseless_regexes;
    };
    // A segment's place: from the start, or if negative from the end.
    static constexpr int anywhere = INT32_MAX;

    struct Way {
        std::vector<Postings*> lists;  // One for each value that will do.
        bool is_by_condition = false;
    };
    class Search;

    std::vector<Way> ways_to_file(const Candidate& candidate);
    void compile();

    Postings unfiled_;
    Postings filed_by_condition_;
    std::map<Key::Kind, ByText<Values>> by_key_;
    std::map<int, Values> by_place_;
    std::map<unsigned, std::map<net::IpAddress, Postings>> by_prefix_bits_;
};

}  // namespace gatehouse::routing
