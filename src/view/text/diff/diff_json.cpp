#include <array>
#include <nlohmann/json.hpp>

#include "view/text/diff/diff_report.h"
#include "view/text/scan/scan_reports.h"

namespace cairn {
namespace {

using DiffJson = nlohmann::ordered_json;

DiffJson text_if_known(const std::string& text) {
  return text.empty() ? DiffJson() : DiffJson(text);
}

DiffJson blamed_json(const BlamedPlace& blamed) {
  return {{"function", blamed.function.empty() ? "(not listed)" : blamed.function},
          {"file", text_if_known(blamed.file)},
          {"line", blamed.line == 0 ? DiffJson() : DiffJson(blamed.line)},
          {"module", text_if_known(blamed.module)},
          {"type", text_if_known(blamed.type)}};
}

void add_change(const Amount& before, const Amount& after, bool has_blocks, DiffJson& json) {
  const auto if_counted = [&](auto number) { return has_blocks ? DiffJson(number) : DiffJson(); };
  json["delta_bytes"] = static_cast<std::int64_t>(after.bytes - before.bytes);
  json["old_bytes"] = before.bytes;
  json["new_bytes"] = after.bytes;
  json["delta_blocks"] = if_counted(static_cast<std::int64_t>(after.blocks - before.blocks));
  json["old_blocks"] = if_counted(before.blocks);
  json["new_blocks"] = if_counted(after.blocks);
}

}  // namespace

std::string render_diff_json(const DiffReport& report) {
  constexpr std::array kMetrics = {"live", "allocated", "count"};
  const Diff& diff = report.diff;
  DiffJson json = {{"complete", report.complete},   {"warnings", report.warnings},
                   {"estimated", report.estimated}, {"metric", kMetrics[index_of(diff.metric)]},
                   {"old_at", report.old_at},       {"new_at", report.new_at}};
  add_change(diff.before, diff.after, diff.has_blocks, json);
  DiffJson changes = DiffJson::array();
  for (const Change& change : diff.changes) {
    DiffJson row = blamed_json(change.blamed());
    add_change(change.before, change.after, diff.has_blocks, row);
    row["how"] = describe_growth(diff, change, report.subject);
    row["error"] = change.error;
    row["caller"] = text_if_known(change.sole_caller(diff.metric));
    row["callers"] = DiffJson::array();
    for (const CallerShare& caller : change.callers) {
      DiffJson share = {{"function", text_if_known(caller.function)}};
      add_change(caller.before, caller.after, diff.has_blocks, share);
      row["callers"].push_back(std::move(share));
    }
    row["old"] = change.old_place ? blamed_json(*change.old_place) : DiffJson();
    changes.push_back(std::move(row));
  }
  json["changes"] = std::move(changes);
  json["owners"] = report.owners ? owner_changes_json(*report.owners) : DiffJson();
  // As ASCII, since a terminal also obeys some control characters beyond it.
  return json.dump(2, ' ', /*ensure_ascii=*/true, DiffJson::error_handler_t::replace) + "\n";
}

}  // namespace cairn
