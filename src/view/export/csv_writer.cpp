#include "view/export/csv_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "analysis/blame.h"
#include "base/plain_text.h"

namespace cairn {
namespace {

// What goes between a cell's quotes. An apostrophe keeps a spreadsheet from seeing a formula: at
// the start, and after a semicolon, which is where some locales split cells.
std::string cell_text(std::string_view text) {
  std::string cell;
  bool at_start = true;
  for (const char character : printable(text)) {
    if (at_start && std::string_view("=+-@").find(character) != std::string_view::npos)
      cell += '\'';
    cell.append(character == '"' ? 2 : 1, character);
    at_start = character == ';' || (at_start && (character == ' ' || character == '"'));
  }
  return cell;
}

std::string blamed_cells(const Profile& profile, const CodePlace& place) {
  const std::uint32_t line = place.location.line;
  return fmt::format(R"("{}","{}",{},"{}")", cell_text(name_of(profile, place)),
                     cell_text(profile.strings[place.location.file]),
                     line == 0 ? "" : std::to_string(line),
                     cell_text(profile.modules[place.module].path));
}

constexpr std::string_view kCalledFrom = " < ";

std::string frame_cell_text(const Profile& profile, const Frame& frame) {
  std::string text;
  for (const CodePlace& place : places_of(profile, frame)) {
    if (!text.empty()) text += kCalledFrom;
    text += brief_name_of(profile, place);
    if (place.location.line == 0) continue;
    text += fmt::format(" ({}:{})", file_name_of(profile.strings[place.location.file]),
                        place.location.line);
  }
  return cell_text(text);
}

std::vector<SiteId> sites_by_size(const Process& process, const Breakdown& live) {
  std::vector<SiteId> order;
  for (const SiteId site : process.sites.ids()) {
    if (live[site] != Amount() || process.sites[site].allocated != Amount()) order.push_back(site);
  }
  std::stable_sort(order.begin(), order.end(), [&](SiteId left, SiteId right) {
    return std::pair(live[left].bytes, process.sites[left].allocated.bytes) >
           std::pair(live[right].bytes, process.sites[right].allocated.bytes);
  });
  return order;
}

}  // namespace

std::string write_csv(const Profile& profile, const Process& process, const Breakdown& live) {
  const Blame blame(profile);
  Table<PlaceId, std::string> places(blame.places().size());
  Table<FrameId, std::string> frames(profile.frames.size());
  std::string text =
      "function,file,line,module,live_bytes,live_blocks,allocated_bytes,allocations,"
      "short_lived_allocations,stack,type\n";
  const auto out = std::back_inserter(text);
  for (const SiteId id : sites_by_size(process, live)) {
    const Site& site = process.sites[id];
    const PlaceId place = blame[site.stack].blamed;
    if (places[place].empty()) places[place] = blamed_cells(profile, blame.places()[place]);
    fmt::format_to(out, "{},{},", places[place], live[id].bytes);
    if (profile.has(Measure::allocations)) {
      fmt::format_to(
          out, "{},{},{},{},\"", live[id].blocks, site.allocated.bytes, site.allocated.blocks,
          profile.has(Measure::short_lived) ? std::to_string(site.short_lived_blocks) : "");
    } else {
      text += ",,,,\"";
    }
    for (StackId stack = site.stack; stack != StackId::empty;
         stack = profile.stacks[stack].caller) {
      const FrameId frame = profile.stacks[stack].frame;
      if (frames[frame].empty()) frames[frame] = frame_cell_text(profile, profile.frames[frame]);
      if (stack != site.stack) text += kCalledFrom;
      text += frames[frame];
    }
    fmt::format_to(out, "\",\"{}\"\n", cell_text(profile.strings[site.type]));
  }
  return text;
}

}  // namespace cairn
