#include "view/text/sites_json.h"

#include <nlohmann/json.hpp>

#include "analysis/sampling_error.h"

namespace cairn {
namespace {

using SitesJson = nlohmann::ordered_json;

// As ASCII, since a terminal also obeys some control characters beyond it.
std::string one_line(const SitesJson& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, SitesJson::error_handler_t::replace);
}

// An object's text, left open in a last member that is an array.
std::string opened_at(const SitesJson& object, std::string_view array) {
  std::string text = one_line(object);
  text.back() = ',';
  return text.append("\"").append(array).append("\":[");
}

void add_amounts(const Profile& profile, const SiteTable& table, const SiteRow& row,
                 SitesJson& json) {
  const auto if_counted = [&](std::uint64_t number) {
    return profile.has(Measure::allocations) ? SitesJson(number) : SitesJson();
  };
  json["live_bytes"] = row.live.bytes;
  json["live_objects"] = if_counted(row.live.blocks);
  json["allocated_bytes"] = if_counted(row.allocated.bytes);
  json["allocated_objects"] = if_counted(row.allocated.blocks);
  if (table.is_range) {
    json["delta_bytes"] = row.change.bytes;
    json["delta_objects"] =
        profile.has(Measure::allocations) ? SitesJson(row.change.blocks) : SitesJson();
  }
  if (profile.sample_interval_bytes == 0) return;
  json["live_error_bytes"] = error_of_bytes(profile, row.live.bytes, table.turnover);
  json["allocated_error_bytes"] = error_of_bytes(profile, row.allocated.bytes);
}

SitesJson name_or_null(std::string_view name) {
  return name.empty() ? SitesJson() : SitesJson(name);
}

std::string trace_entry(const Profile& profile, const CodePlace& place) {
  return one_line(
      {{"function", name_of(profile, place)},
       {"file", name_or_null(profile.strings[place.location.file])},
       {"line", place.location.line == 0 ? SitesJson() : SitesJson(place.location.line)}});
}

}  // namespace

void write_sites_json(const Profile& profile, const SiteTable& table, std::string_view at,
                      const std::function<void(std::string_view)>& write) {
  SitesJson head = {{"complete", profile.complete},
                    {"warnings", profile.warnings},
                    {"estimated", profile.sample_interval_bytes != 0},
                    {"at", at},
                    {"omitted_sites", table.omitted_sites}};
  add_amounts(profile, table, table.total, head);
  write(opened_at(head, "sites"));

  Table<FrameId, std::string> entries(table.places.size());
  for (const SiteRow& row : table.rows) {
    SitesJson site = {{"type", name_or_null(profile.strings[row.type])}};
    add_amounts(profile, table, row, site);
    std::string text = (&row == table.rows.data() ? "\n" : ",\n") + opened_at(site, "trace");
    for (StackId trace = row.trace; trace != StackId::empty; trace = table.traces[trace].caller) {
      const FrameId place = table.traces[trace].frame;
      if (entries[place].empty()) entries[place] = trace_entry(profile, table.places[place]);
      text.append(trace == row.trace ? "" : ",").append(entries[place]);
    }
    write(text + "]}");
  }
  write("\n]}\n");
}

}  // namespace cairn
