#include "formats/massif/frame_label.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/massif/heap_tree.h"
#include "formats/massif/scanning.h"

namespace cairn {
namespace {

std::string_view shown_path(std::string_view path, const LabelOptions& options) {
  if (options.fullpath_after.empty()) return path.substr(path.rfind('/') + 1);
  for (const std::string& marker : options.fullpath_after) {
    if (const auto at = path.find(marker); at != path.npos) return path.substr(at + marker.size());
  }
  return path;
}

std::string module_note(const Profile& profile, const Frame& frame, bool with_offset) {
  if (frame.module == ModuleId::none) return "";
  const Module& module = profile.modules[frame.module];
  // An imported file does not say where its modules were loaded.
  const bool knows_bias = module.load_bias != 0 || module.names != NameSource::unknown;
  if (!with_offset || !knows_bias) return fmt::format(" (in {})", module.path);
  return fmt::format(" (in {}+0x{:X})", module.path, frame.address - module.load_bias);
}

// Where the bracket opens that the last character closes.
std::size_t opening_bracket(std::string_view text) {
  std::size_t open = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    if (text[at] == ')') ++open;
    if (text[at] == '(' && --open == 0) return at;
  }
  return std::string_view::npos;
}

// Reads "in MODULE", "within MODULE" or "FILE:LINE". False if it is something else.
bool parse_place(std::string_view place, ParsedLabel& label) {
  if (consume(place, "in ") || consume(place, "within ")) {
    if (const auto plus = place.rfind("+0x"); plus != place.npos) {
      label.module_offset = whole_number<16>(place.substr(plus + 3));
      if (label.module_offset) place = place.substr(0, plus);
    }
    label.module = place;
    return true;
  }
  const auto colon = place.rfind(':');
  if (colon == place.npos) return false;
  const auto line = whole_number(place.substr(colon + 1));
  if (!line || *line > UINT32_MAX) return false;
  label.line = static_cast<std::uint32_t>(*line);
  if (place.substr(0, colon) != "???") label.file = place.substr(0, colon);
  return true;
}

}  // namespace

std::vector<std::string> frame_labels(const Profile& profile, const Frame& frame,
                                      const LabelOptions& options, bool show_below_main) {
  std::vector<std::string> labels;
  const auto add = [&](const Location& location, bool is_inlined) {
    std::string_view function = profile.strings[location.function];
    if (!show_below_main && !is_inlined && is_below_main(function)) function = "(below main)";
    const std::string_view file = profile.strings[location.file];
    const std::string place =
        file.empty() ? module_note(profile, frame, options.module_offsets && function.empty())
                     : fmt::format(" ({}:{})", shown_path(file, options), location.line);
    labels.push_back(on_one_line(
        fmt::format("0x{:X}: {}{}", frame.address, function.empty() ? "???" : function, place)));
  };
  for (const Location& location : frame.locations) {
    add(location, &location != &frame.locations.back());
  }
  if (labels.empty()) add({}, false);
  return labels;
}

ParsedLabel parse_frame_label(std::string_view label) {
  ParsedLabel parsed;
  label = trimmed(label);
  if (const auto colon = label.find(':'); label.starts_with("0x") && colon != label.npos) {
    // Valgrind's own tests mask the digits.
    parsed.address = whole_number<16>(label.substr(2, colon - 2)).value_or(0);
    label = trimmed(label.substr(colon + 1));
  }
  if (label.ends_with(')')) {
    const std::size_t open = opening_bracket(label);
    if (open != label.npos && (open == 0 || label[open - 1] == ' ') &&
        parse_place(label.substr(open + 1, label.size() - open - 2), parsed)) {
      label = trimmed(label.substr(0, open));
    }
  }
  if (label != "???") parsed.function = label;
  return parsed;
}

bool is_summary_label(std::string_view label) {
  label = trimmed(label);
  if (!consume(label, "in ") || !take_number(label)) return false;
  consume(label, "+");
  return label.starts_with(" place");
}

bool is_whole_label(std::string_view label) {
  label = trimmed(label);
  if (is_summary_label(label)) return label.ends_with(')');
  const ParsedLabel parsed = parse_frame_label(label);
  return !parsed.file.empty() || !parsed.module.empty() || label.ends_with("???");
}

std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return text;
}

}  // namespace cairn
