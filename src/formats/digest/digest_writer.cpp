#include <algorithm>
#include <map>

#include "analysis/diff/call_chains.h"
#include "analysis/function_name.h"
#include "analysis/processes.h"
#include "analysis/snapshot_choice.h"
#include "analysis/totals.h"
#include "formats/digest/digest.h"
#include "formats/digest/digest_fields.h"

namespace cairn {
namespace digest {
namespace {

// So no line that is left out holds 1% of the peak.
constexpr std::size_t kLinesByPeak = 100;

// The file, the line, the function and the module: the order in which they are written.
using LineName = std::tuple<std::string, std::uint64_t, std::string, std::string>;

struct Line {
  Amounts total;
  std::map<std::string, Amounts> by_type;
};
using Lines = std::map<LineName, Line>;

void add_to(Amounts& sum, const Amounts& amounts) {
  for (std::size_t column = 0; column < sum.size(); ++column) sum[column] += amounts[column];
}

std::string lasting_name(const Profile& profile, std::string_view name, bool is_function) {
  if (profile.subject == Subject::java_objects) return without_serial_numbers(name);
  return is_function ? short_function_name(name) : std::string(name);
}

LineName line_name_of(const Profile& profile, const CodePlace& place) {
  const std::string module(file_name_of(profile.modules[place.module].path));
  if (place.location.function == StringId::empty) return {"", place.offset, "", module};
  const std::string file(file_name_of(profile.strings[place.location.file]));
  return {file, place.location.line,
          lasting_name(profile, profile.strings[place.location.function], true),
          file.empty() ? module : ""};
}

Lines gather_lines(const Profile& profile, const Process& process, Amounts& totals) {
  const auto breakdown = [&](std::string_view at) {
    return peak_with_breakdown(process) ? choose_snapshot(profile, process, at).live
                                        : Breakdown(process.sites.size());
  };
  const Breakdown at_peak = breakdown("peak");
  const Breakdown at_end = breakdown("exit");
  const CallChains chains(profile, process);
  Lines lines;
  std::map<PlaceId, Line*> by_place;
  for (const SiteId id : process.sites.ids()) {
    const Site& site = process.sites[id];
    const Amounts amounts = {at_peak[id], at_end[id], site.allocated};
    add_to(totals, amounts);
    const LinkId link = chains.blamed(site.stack);
    if (is_nothing(amounts) || link == LinkId::none) continue;
    Line*& line = by_place[chains[link].place];
    if (line == nullptr) line = &lines[line_name_of(profile, chains.place(link))];
    add_to(line->total, amounts);
    add_to(line->by_type[lasting_name(profile, profile.strings[site.type], false)], amounts);
  }
  return lines;
}

void keep_the_largest(Lines& lines, const Amounts& totals) {
  if (lines.size() <= kLinesByPeak) return;
  std::vector<std::uint64_t> peaks;
  for (const auto& [name, line] : lines) peaks.push_back(line.total[peak].bytes);
  std::ranges::sort(peaks, std::greater());
  std::erase_if(lines, [&](const auto& entry) {
    const Amounts& amounts = entry.second.total;
    return amounts[peak].bytes <= peaks[kLinesByPeak] &&
           amounts[at_exit].bytes <= totals[at_exit].bytes / 100 &&
           amounts[allocated].bytes <= totals[allocated].bytes / 100 &&
           amounts[allocated].blocks <= totals[allocated].blocks / 100;
  });
}

void put_amounts(const Amounts& amounts, Json& json) {
  for (std::size_t column = 0; column < amounts.size(); ++column) {
    if (amounts[column] == Amount()) continue;
    json[kColumns[column]] = {amounts[column].bytes, amounts[column].blocks};
  }
}

Json site_json(const LineName& name, const std::string& type, const Amounts& amounts) {
  const auto& [file, line, function, module] = name;
  Json json = Json::object();
  if (!function.empty()) json["function"] = function;
  if (!file.empty()) json["file"] = file;
  if (!module.empty()) json["module"] = module;
  if (line != 0) json[function.empty() ? "offset" : "line"] = line;
  if (!type.empty()) json["type"] = type;
  put_amounts(amounts, json);
  return json;
}

std::string on_one_line(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace
}  // namespace digest

std::string write_digest(const Profile& profile, const Process& process,
                         const std::vector<std::string>& filters) {
  digest::Amounts totals;
  digest::Lines lines = digest::gather_lines(profile, process, totals);
  digest::keep_the_largest(lines, totals);
  // Massif's highest snapshot may have no tree.
  totals[digest::peak].bytes = peak_bytes_of(process);

  digest::Json head = {{digest::kVersionField, digest::kVersion},
                       {"program", program_name_of(process)},
                       {"subject", digest::kSubjects[index_of(profile.subject)]},
                       {"has_counts", profile.has_counts},
                       {"sample_interval_bytes", profile.sample_interval_bytes},
                       {"filters", filters}};
  digest::put_amounts(totals, head);

  // A member or a site to a line, for the sake of version control.
  std::string text = "{\n";
  for (const auto& member : head.items()) {
    text += "  \"" + member.key() + "\": " + digest::on_one_line(member.value()) + ",\n";
  }
  text += "  \"sites\": [";
  for (const auto& [name, line] : lines) {
    for (const auto& [type, amounts] : line.by_type) {
      text += text.ends_with('[') ? "\n    " : ",\n    ";
      text += digest::on_one_line(digest::site_json(name, type, amounts));
    }
  }
  return text + "\n  ]\n}\n";
}

}  // namespace cairn
