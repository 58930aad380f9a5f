#include "view/text/summary_json.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "analysis/curve.h"
#include "analysis/peak_certainty.h"
#include "analysis/sampling_error.h"
#include "analysis/threads.h"
#include "view/text/findings.h"
#include "view/text/place_text.h"
#include "view/text/scan/scan_reports.h"

namespace cairn {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kJsonHolders = 50;
constexpr std::size_t kJsonShares = 5;
constexpr std::size_t kJsonCurvePoints = 100;

template <class Value>
Json known_if(bool known, const Value& value) {
  return known ? Json(value) : Json();
}

Json text_or_null(std::string_view text) { return known_if(!text.empty(), text); }
Json bytes_or_null(const std::optional<Amount>& amount) {
  return amount ? Json(amount->bytes) : Json();
}
Json blocks_or_null(const std::optional<Amount>& amount) {
  return amount ? Json(amount->blocks) : Json();
}

double in_milliseconds(std::uint64_t microseconds) {
  return static_cast<double>(microseconds) / 1000;
}

Json moment_json(const Profile& profile, const Moment& moment) {
  const auto has = [&](TimeUnit unit) { return std::ranges::count(profile.time_units, unit) > 0; };
  return {
      {"milliseconds", known_if(has(TimeUnit::milliseconds), in_milliseconds(moment.microseconds))},
      {"bytes", known_if(has(TimeUnit::bytes), moment.bytes)},
      {"instructions", known_if(has(TimeUnit::instructions), moment.instructions)}};
}

Json snapshot_time_json(const Profile& profile, const Process& process,
                        std::optional<std::size_t> snapshot) {
  return snapshot ? moment_json(profile, process.timeline[*snapshot].time) : Json();
}

Json ending_json(const Ending& ending) {
  constexpr std::array kKinds = {"unknown", "exited", "killed", "replaced", "running"};
  return {{"kind", kKinds[index_of(ending.kind)]},
          {"status", known_if(ending.kind == Ending::Kind::exited, ending.code)},
          {"signal", known_if(ending.kind == Ending::Kind::killed, ending.code)}};
}

Json shares_json(const Profile& profile, const std::vector<Share>& shares) {
  Json list = Json::array();
  for (const Share& share : shares) {
    if (list.size() == kJsonShares) break;
    list.push_back({{"function", name_of(profile, share.place)}, {"bytes", share.bytes}});
  }
  return list;
}

Json types_json(const Profile& profile, const std::vector<TypeShare>& types, std::size_t most) {
  Json list = Json::array();
  for (const auto& [type, live] : types) {
    if (list.size() == most) break;
    list.push_back({{"type", text_or_null(profile.strings[type])},
                    {"bytes", live.bytes},
                    {"blocks", known_if(profile.has(Measure::live_blocks), live.blocks)}});
  }
  return list;
}

Json holder_json(const Profile& profile, const Holder& holder, const Turnover& turnover = {}) {
  Json json = place_json(profile, holder.place);
  json["bytes"] = holder.live.bytes;
  json["error_bytes"] = error_of_bytes(profile, holder.live.bytes, turnover);
  json["blocks"] = known_if(profile.has(Measure::live_blocks), holder.live.blocks);
  json["kept_by_runtime"] = known_if(profile.has(Measure::exit), holder.kept_by_runtime);
  json["types"] = types_json(profile, holder.types, kJsonShares);
  json["via"] = shares_json(profile, holder.via);
  json["callers"] = shares_json(profile, holder.callers);
  Json& trace = json["trace"] = Json::array();
  for (const CodePlace& place : trace_of(profile, holder.largest_stack)) {
    trace.push_back(place_json(profile, place));
  }
  return json;
}

Json growth_json(const Profile& profile, const std::vector<SteadyGrowth>& growing) {
  Json list = Json::array();
  for (const auto& [holder, bytes_per_second] : growing) {
    list.push_back(holder_json(profile, holder));
    list.back()["bytes_per_second"] = known_if(bytes_per_second != 0, bytes_per_second);
  }
  return list;
}

Json threads_json(const Profile& profile, const Process& process) {
  Json list;
  for (const auto& [name, allocated] : threads_of(process)) {
    list.push_back({{"name", text_or_null(profile.strings[name])},
                    {"allocations", allocated.blocks},
                    {"allocated_bytes", allocated.bytes}});
  }
  return list;
}

Json resident_json(const Profile& profile, const std::optional<ResidentSplit>& split) {
  if (!split) return {};
  // Older blocks would pass for free space, or for other mappings.
  const bool knows_heap = !profile.is_attached;
  return {{"bytes", split->sample.resident_bytes()},
          {"milliseconds", in_milliseconds(split->sample.microseconds)},
          {"live_heap_bytes", split->live_heap_bytes},
          {"allocator_bytes", known_if(knows_heap, split->allocator_bytes)},
          {"other_mapping_bytes", known_if(knows_heap, split->sample.anonymous_bytes)},
          {"file_bytes", split->sample.file_bytes},
          {"stack_bytes", split->sample.stack_bytes}};
}

Json peak_doubt_json(const PeakCertainty& peak) {
  if (peak.is_vouched_for()) return {};
  return {{"reason", peak.reason},
          {"remedy", peak.remedy},
          {"least_bytes", peak.least_bytes},
          {"most_bytes", peak.most_bytes ? Json(*peak.most_bytes) : Json()}};
}

Json errors_json(const Profile& profile, const Process& process, const Totals& totals) {
  if (profile.sample_interval_bytes == 0) return {};
  const auto error_of = [&](const std::optional<Amount>& amount) {
    return amount ? Json(error_of_bytes(profile, amount->bytes)) : Json();
  };
  return {{"peak_bytes", error_of_peak(profile, process)},
          {"allocations",
           known_if(totals.allocated.has_value(), error_of_allocations(profile, process))},
          {"allocated_bytes", error_of(totals.allocated)},
          {"live_bytes_at_exit", error_of(totals.live_at_end)}};
}

Json process_json(const Profile& profile, std::size_t index, const Totals& totals) {
  const Process& process = profile.processes[index];
  const bool ended = process.ending.kind != Ending::Kind::running;
  return {
      {"process", index + 1},
      {"pid", known_if(process.pid != 0, process.pid)},
      {"parent_pid", known_if(process.parent_pid != 0, process.parent_pid)},
      {"command", process.command},
      {"start_milliseconds", in_milliseconds(process.start_microseconds)},
      {"ending", ending_json(process.ending)},
      {"peak_bytes", totals.peak_bytes},
      {"peak_total_bytes", totals.peak_total_bytes},
      {"peak_bounds", process.peak_bounds ? Json{{"least", process.peak_bounds->least},
                                                 {"most", process.peak_bounds->most}}
                                          : Json()},
      {"peak_doubt", peak_doubt_json(peak_certainty_of(profile, process))},
      {"peak_time", snapshot_time_json(profile, process, totals.peak)},
      {"last_time",
       process.timeline.empty() ? Json() : moment_json(profile, process.timeline.back().time)},
      {"allocations", blocks_or_null(totals.allocated)},
      {"allocated_bytes", bytes_or_null(totals.allocated)},
      {"short_lived_allocations",
       totals.short_lived_blocks ? Json(*totals.short_lived_blocks) : Json()},
      {"live_bytes_at_exit", known_if(ended, bytes_or_null(totals.live_at_end))},
      {"live_blocks_at_exit", known_if(ended, blocks_or_null(totals.live_at_end))},
      {"runtime_bytes_at_exit", known_if(ended, bytes_or_null(totals.kept_by_runtime))},
      {"runtime_blocks_at_exit", known_if(ended, blocks_or_null(totals.kept_by_runtime))},
      {"errors", errors_json(profile, process, totals)},
  };
}

Json combined_json(const Profile& profile) {
  if (profile.processes.size() == 1) return {};
  const Curve curve = combined_heap_curve(profile);
  const CurvePoint peak = highest_point(curve);
  return {{"peak_bytes", peak.bytes},
          {"peak_milliseconds", in_milliseconds(peak.ticks)},
          {"milliseconds", in_milliseconds(curve.empty() ? 0 : curve.back().ticks)},
          {"timeline", maxima(curve, kJsonCurvePoints)}};
}

}  // namespace

std::string render_summary_json(const Profile& profile, std::size_t process,
                                const std::optional<SnapshotChoice>& at,
                                std::optional<std::size_t> top) {
  const Process& shown = profile.processes[process];
  const Findings findings = findings_of(profile, shown, top.value_or(kJsonHolders), at);
  Json json = {
      {"complete", profile.complete},    {"warnings", profile.warnings},
      {"hints", findings.hints},         {"subject", profile.traits().name},
      {"attached", profile.is_attached}, {"estimated", profile.sample_interval_bytes != 0}};
  json.update(process_json(profile, process, findings.totals));
  json["resident"] = resident_json(profile, findings.resident);
  json["scan"] = scan_findings_json(profile, shown);
  json["growing"] = growth_json(profile, findings.growing);
  Json& marks = json["marks"] = Json::array();
  for (const Mark& mark : shown.marks) {
    marks.push_back({{"name", mark.name}, {"time", moment_json(profile, mark.time)}});
  }
  const std::optional<std::size_t> snapshot = findings.holders_snapshot;
  json["holders_time"] = snapshot_time_json(profile, shown, snapshot);
  json["holders_heap_bytes"] = snapshot ? Json(findings.held_bytes) : Json();
  const Turnover turnover = turnover_at(shown, findings.held_bytes);
  Json holders = Json::array();
  for (const Holder& holder : findings.holders.largest) {
    holders.push_back(holder_json(profile, holder, turnover));
  }
  json["holders"] = std::move(holders);
  json["types"] = types_json(profile, findings.holders.types, kJsonHolders);
  json["threads"] = threads_json(profile, shown);
  json["combined"] = combined_json(profile);
  Json& processes = json["processes"] = Json::array();
  for (std::size_t index = 0; index < profile.processes.size(); ++index) {
    processes.push_back(process_json(profile, index, totals_of(profile, profile.processes[index])));
  }
  return json_text(json);
}

}  // namespace cairn
