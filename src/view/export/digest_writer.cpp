#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/diff/call_chains.h"
#include "analysis/diff/callers.h"
#include "analysis/function_name.h"
#include "analysis/languages/language_rules.h"
#include "analysis/leaks.h"
#include "analysis/processes.h"
#include "analysis/shared_holdings.h"
#include "analysis/snapshot_choice.h"
#include "analysis/totals.h"
#include "base/error.h"
#include "formats/digest/digest_fields.h"
#include "view/export/digest_writer.h"

namespace cairn {
namespace digest {
namespace {

// So no line that is left out holds 1% of the peak.
constexpr std::size_t kLinesByPeak = 100;
// A line with no more callers than this has them all, however small.
constexpr std::size_t kFewCallers = 8;

// The file, the line, the function and the module: the order in which they are written. A caller
// has no file or line, which every edit above it would change.
using LineName = std::tuple<std::string, std::uint64_t, std::string, std::string>;

struct LinePart {
  std::string type;
  LinkId link = LinkId::none;  // The line itself, or the outermost caller that is listed so far.
  Amounts amounts;
};

struct Line {
  Amounts total;
  std::vector<LinePart> parts;
};
using Lines = std::map<LineName, Line>;

// By type, and then by callers from the nearest outwards.
using Entries = std::map<std::pair<std::string, std::vector<LineName>>, Amounts>;

void add_to(Amounts& sum, const Amounts& amounts) {
  for (std::size_t column = 0; column < sum.size(); ++column) sum[column] += amounts[column];
}

void put_amounts(const Amounts& amounts, Json& json) {
  for (std::size_t column = 0; column < amounts.size(); ++column) {
    if (amounts[column] == Amount()) continue;
    json[kColumns[column]] = {amounts[column].bytes, amounts[column].blocks};
  }
}

Json place_json(const LineName& name) {
  const auto& [file, line, function, module] = name;
  Json json = Json::object();
  if (!function.empty()) json["function"] = function;
  if (!file.empty()) json["file"] = file;
  if (!module.empty()) json["module"] = module;
  if (line != 0) json[function.empty() ? "offset" : "line"] = line;
  return json;
}

std::string on_one_line(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

// A member or a site to a line, for the sake of version control.
std::string member_lines(const Json& object, const std::string& indent) {
  std::string text;
  for (const auto& member : object.items()) {
    text += indent + '"' + member.key() + "\": " + on_one_line(member.value()) + ",\n";
  }
  return text;
}

class ProcessWriter {
 public:
  ProcessWriter(const Profile& profile, const Process& process, const CallChains& chains)
      : profile_(profile), process_(process), chains_(chains) {
    gather_lines();
    keep_the_largest();
  }

  // The members of its object, of which "sites" is the last.
  std::string members(const std::string& indent) const {
    std::string text = member_lines(head(), indent) + indent + "\"sites\": [";
    for (const auto& [name, line] : lines_) {
      for (const auto& [key, amounts] : entries_of(line)) {
        Json site = place_json(name);
        if (!key.first.empty()) site["type"] = key.first;
        for (const LineName& caller : key.second) {
          const std::string& function = std::get<2>(caller);
          site["callers"].push_back(function.empty() ? place_json(caller) : Json(function));
        }
        put_amounts(amounts, site);
        text += (text.ends_with('[') ? "\n  " : ",\n  ") + indent + on_one_line(site);
      }
    }
    return text + "\n" + indent + "]";
  }

 private:
  Json head() const {
    Json json = {{"program", program_name_of(process_)}};
    Amounts totals = totals_;
    // Massif's highest snapshot may have no tree.
    totals[peak].bytes = peak_bytes_of(process_);
    put_amounts(totals, json);
    if (profile_.has(Measure::exit) && !has_exit(process_)) json["has_exit"] = false;
    if (const auto& bounds = process_.peak_bounds) {
      json["peak_bounds"] = {bounds->least, bounds->most};
    }
    if (const JavaPeak& java = process_.java_peak; java.method != JavaPeak::Method::unknown) {
      json["java_peak"] = {{"method", kJavaMethods[index_of(java.method)]},
                           {"least_bytes", java.least_bytes},
                           {"most_bytes", java.most_bytes}};
    }
    return json;
  }

  // Of a type, unless it has a language.
  std::string lasting_name(StringId name, std::optional<Language> function_language = {}) const {
    const std::string_view text = profile_.strings[name];
    if (!rules_of(profile_.traits().type_language).is_machine_code)
      return without_serial_numbers(text);
    return function_language ? rules_of(*function_language).short_name(text) : std::string(text);
  }

  LineName line_name_of(LinkId link) const {
    const CodePlace& place = chains_.place(link);
    const std::string module(file_name_of(profile_.modules[place.module].path));
    if (place.location.function == StringId::empty) return {"", place.offset, "", module};
    const std::string file(file_name_of(profile_.strings[place.location.file]));
    return {file, place.location.line, lasting_name(place.location.function, place.language),
            file.empty() ? module : ""};
  }

  const LineName& caller_name_of(LinkId link) const {
    const auto [entry, is_new] = caller_names_.try_emplace(chains_[link].place);
    if (is_new) {
      entry->second = line_name_of(link);
      if (const std::string function = std::get<2>(entry->second); !function.empty()) {
        entry->second = {"", 0, function, ""};
      }
    }
    return entry->second;
  }

  void gather_lines() {
    if (!peak_with_breakdown(process_)) return;
    const Breakdown at_peak = choose_snapshot(profile_, process_, "peak").live;
    Breakdown at_end(process_.sites.size());
    if (profile_.has(Measure::exit)) {
      at_end = leaks_of(process_);
    } else if (!is_single_moment(profile_, process_)) {
      at_end = choose_snapshot(profile_, process_, "exit").live;
    }
    std::map<PlaceId, Line*> by_place;
    for (const SiteId id : process_.sites.ids()) {
      const Site& site = process_.sites[id];
      const Amounts amounts = {at_peak[id], at_end[id], site.allocated};
      add_to(totals_, amounts);
      const LinkId link = chains_.blamed(site.stack);
      if (is_nothing(amounts) || link == LinkId::none) continue;
      Line*& line = by_place[chains_[link].place];
      if (line == nullptr) line = &lines_[line_name_of(link)];
      add_to(line->total, amounts);
      line->parts.push_back({lasting_name(site.type), link, amounts});
    }
  }

  bool has_a_percent_besides_the_peak(const Amounts& amounts) const {
    return amounts[at_exit].bytes > totals_[at_exit].bytes / 100 ||
           amounts[allocated].bytes > totals_[allocated].bytes / 100 ||
           amounts[allocated].blocks > totals_[allocated].blocks / 100;
  }

  void keep_the_largest() {
    if (lines_.size() <= kLinesByPeak) return;
    std::vector<std::uint64_t> peaks;
    for (const auto& [name, line] : lines_) peaks.push_back(line.total[peak].bytes);
    std::ranges::sort(peaks, std::greater());
    std::erase_if(lines_, [&](const auto& entry) {
      const Amounts& amounts = entry.second.total;
      return amounts[peak].bytes <= peaks[kLinesByPeak] && !has_a_percent_besides_the_peak(amounts);
    });
  }

  // As in Massif's tree, what a caller that is too small to list holds stays with its callee.
  Entries entries_of(const Line& line) const {
    Entries entries;
    std::map<std::vector<LineName>, std::vector<LinePart>> open = {{{}, line.parts}};
    while (!open.empty()) {
      const auto node = open.extract(open.begin());
      const std::vector<LineName>& callers = node.key();
      std::map<LineName, Line> by_caller;
      for (const LinePart& part : node.mapped()) {
        const LinkId link = chains_[part.link].caller;
        if (link == LinkId::none || callers.size() == kCallerLevels) {
          add_to(entries[{part.type, callers}], part.amounts);
          continue;
        }
        Line& caller = by_caller[caller_name_of(link)];
        add_to(caller.total, part.amounts);
        caller.parts.push_back({part.type, link, part.amounts});
      }
      for (auto& [name, caller] : by_caller) {
        if ((callers.empty() && by_caller.size() <= kFewCallers) ||
            caller.total[peak].bytes > totals_[peak].bytes / 100 ||
            has_a_percent_besides_the_peak(caller.total)) {
          std::vector<LineName> longer = callers;
          longer.push_back(name);
          open[longer] = std::move(caller.parts);
          continue;
        }
        for (const LinePart& part : caller.parts) {
          add_to(entries[{part.type, callers}], part.amounts);
        }
      }
    }
    return entries;
  }

  const Profile& profile_;
  const Process& process_;
  const CallChains& chains_;
  Amounts totals_;
  Lines lines_;
  mutable std::map<PlaceId, LineName> caller_names_;
};

}  // namespace
}  // namespace digest

std::string write_digest(const Profile& profile, std::span<const std::size_t> processes,
                         const DigestOrigin& origin) {
  const CallChains chains(profile, profile.processes[processes.front()]);
  const auto members_of = [&](std::size_t index, const std::string& indent) {
    const ExpandedProcess process(profile, profile.processes[index]);
    return digest::ProcessWriter(profile, *process, chains).members(indent);
  };
  std::string text = "{\n";
  text += digest::member_lines({{digest::kVersionField, digest::kVersion},
                                {"subject", profile.traits().name},
                                {"has_counts", profile.has(Measure::allocations)},
                                {"sample_interval_bytes", profile.sample_interval_bytes},
                                {"filters", origin.filters},
                                {"has_every_process", origin.has_every_process}},
                               "  ");
  if (is_single_moment(profile, profile.processes[processes.front()])) {
    text += digest::member_lines({{"is_single_moment", true}}, "  ");
  }
  text += members_of(processes.front(), "  ");

  std::vector<std::string> others;
  for (const std::size_t index : processes.subspan(1)) {
    others.push_back("    {\n" + members_of(index, "      ") + "\n    }");
  }
  // The order in which processes start differs from run to run.
  std::ranges::sort(others);
  if (!others.empty()) {
    text += fmt::format(",\n  \"other_processes\": [\n{}\n  ]", fmt::join(others, ",\n"));
  }
  text += "\n}\n";
  if (text.size() > digest::kLargestDigestBytes) {
    throw Error("its digest would be over the limit of {} MiB; pick one process with --process",
                digest::kLargestDigestBytes >> 20);
  }
  return text;
}

}  // namespace cairn
