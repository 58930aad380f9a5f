#include "view/text/place_text.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/plain_text.h"

namespace cairn {

std::string short_name_of(const Profile& profile, const CodePlace& place) {
  return printable(brief_name_of(profile, place));
}

std::string source_of(const Profile& profile, const CodePlace& place) {
  const auto& [function, file, line] = place.location;
  if (file == StringId::empty && function == StringId::empty) return "";
  if (file == StringId::empty) return printable(profile.modules[place.module].name());
  const std::string name = printable(file_name_of(profile.strings[file]));
  return line == 0 ? name : fmt::format("{}:{}", name, line);
}

std::vector<Span> place_spans(const Profile& profile, const CodePlace& place, std::size_t room) {
  const std::string source = keep_end(source_of(profile, place), room / 2);
  const std::size_t name_room = room - std::min(room, columns_of(source) + 2);
  return {{keep_end(short_name_of(profile, place), name_room) + "  "}, {source, Style::accent}};
}

nlohmann::ordered_json place_json(const Profile& profile, const CodePlace& place) {
  using nlohmann::ordered_json;
  const auto text = [](std::string_view known) {
    return known.empty() ? ordered_json() : ordered_json(known);
  };
  return {{"function", name_of(profile, place)},
          {"file", text(profile.strings[place.location.file])},
          {"line", place.location.line == 0 ? ordered_json() : ordered_json(place.location.line)},
          {"module", text(profile.modules[place.module].path)}};
}

// As ASCII, since a terminal also obeys some control characters beyond it.
std::string json_text(const nlohmann::ordered_json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace) +
         "\n";
}

}  // namespace cairn
