#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "config/document.hpp"

namespace gatehouse::config {

// A configuration file called test.toml, and the mistakes found in it so far.
struct TomlText {
    explicit TomlText(std::string text) : document{SourceFile{"test.toml", std::move(text)}, diagnostics} {}

    Setting operator[](std::string_view key) { return root.find(key).value(); }

    // One on each line.
    std::string messages() const {
        std::string all;
        for (const Diagnostic& each : diagnostics.in_file_order())
            all += (all.empty() ? "" : "\n") + each.message;
        return all;
    }

    Diagnostics diagnostics;
    Document document;
    Section root = document.root();
};

}  // namespace gatehouse::config
