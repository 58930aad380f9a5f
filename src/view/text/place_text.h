#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "analysis/code_place.h"
#include "view/text/screen.h"

namespace cairn {

// Printable.
std::string short_name_of(const Profile& profile, const CodePlace& place);

// "parser.cpp:42", or else the module, unless the name already gives that.
std::string source_of(const Profile& profile, const CodePlace& place);

// Both, cut to fit.
std::vector<Span> place_spans(const Profile& profile, const CodePlace& place, std::size_t room);

// Its function, file, line and module.
nlohmann::ordered_json place_json(const Profile& profile, const CodePlace& place);

// With a final newline.
std::string json_text(const nlohmann::ordered_json& json, int indent = 2);

}  // namespace cairn
