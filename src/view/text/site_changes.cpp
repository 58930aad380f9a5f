#include "view/text/site_changes.h"

#include <fmt/core.h>

#include "base/plain_text.h"

namespace cairn {
namespace {

std::string change_line(const Profile& profile, const SiteRow& row, std::string_view name) {
  const std::string blocks =
      profile.has(Measure::live_blocks) ? fmt::format("{:+}", row.change.blocks) : "";
  return fmt::format("{:>+14} {:>11} {:>14}  {}\n", row.change.bytes, blocks, row.live.bytes, name);
}

std::string trace_line(const Profile& profile, const CodePlace& place) {
  std::string source(file_name_of(profile.strings[place.location.file]));
  if (source.empty()) source = profile.modules[place.module].name();
  if (place.location.line != 0) source += fmt::format(":{}", place.location.line);
  return printable(brief_name_of(profile, place) + "  " + source);
}

}  // namespace

void write_site_changes(const Profile& profile, const SiteTable& table,
                        const std::function<void(std::string_view)>& write) {
  write(fmt::format("{:>14} {:>11} {:>14}  type and trace\n", "change, bytes",
                    fmt::format("{}s", profile.traits().block_noun), "live at end"));
  for (const SiteRow& row : table.rows) {
    std::vector<std::string> lines;
    if (row.type != StringId::empty) lines.push_back(printable(profile.strings[row.type]));
    for (StackId trace = row.trace; trace != StackId::empty; trace = table.traces[trace].caller) {
      lines.push_back(trace_line(profile, table.places[table.traces[trace].frame]));
    }
    write(change_line(profile, row, lines.empty() ? "(not known)" : lines.front()));
    for (std::size_t index = 1; index < lines.size(); ++index) {
      write(fmt::format("{:43}{}\n", "", lines[index]));
    }
  }
  write(change_line(profile, table.total, "in all"));
}

}  // namespace cairn
