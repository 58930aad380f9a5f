#include "view/page/report.h"

#include <resolv.h>

#include <array>
#include <nlohmann/json.hpp>

#include "analysis/curve.h"
#include "base/plain_text.h"
#include "formats/compression.h"
#include "view/page/baseline_data.h"
#include "view/page/process_data.h"
#include "view/page/source_data.h"

extern "C" const char cairn_empty_page[];

namespace cairn {
namespace {

std::vector<std::string> all_printable(std::vector<std::string> texts) {
  for (std::string& text : texts) text = printable(text);
  return texts;
}

// Standard input cannot be read again, so the user has to fill in a name.
std::string file_word(const std::string& file) {
  if (file.empty() || file == "-") return "FILE";
  return shell_quoted(file.starts_with('-') ? "./" + file : file);
}

std::string with_filters(std::string words, const ReportOptions& options) {
  for (const std::string& filter : options.filters) words += " " + shell_quoted(filter);
  return words;
}

// Another --thread would add to those of the page, and not narrow them.
std::string input_for_one_thread(ReportOptions options) {
  std::erase_if(options.filters,
                [](const std::string& word) { return word.starts_with("--thread="); });
  return with_filters(file_word(options.file), options);
}

std::string diff_inputs(const ReportOptions& options) {
  std::string words = file_word(options.baseline_file) + " " + file_word(options.file);
  if (!options.process_choice.empty())
    words += " --process=" + shell_quoted(options.process_choice);
  return with_filters(words, options);
}

nlohmann::json combined_data(const Profile& profile) {
  constexpr std::size_t kLevels = 400;
  if (profile.processes.size() == 1) return {};
  const Curve curve = combined_heap_curve(profile);
  const CurvePoint peak = highest_point(curve);
  return {{"peakBytes", peak.bytes},
          {"peakMicroseconds", peak.ticks},
          {"microseconds", curve.empty() ? 0 : curve.back().ticks},
          {"levels", maxima(curve, kLevels)}};
}

std::string base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  ::b64_ntop(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), text.data(),
             text.size());
  text.pop_back();
  return text;
}

// In base64, nothing that a profile holds can be taken for markup.
std::string page_with(const nlohmann::json& data) {
  constexpr std::string_view kSlot = "@DATA@";
  std::string page = cairn_empty_page;
  const std::string text = data.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  page.replace(page.find(kSlot), kSlot.size(), base64(gzip(text)));
  return page;
}

}  // namespace

// The data is ReportData in web/src/data.ts.
Report render_report(const Profile& profile, const ReportOptions& options) {
  nlohmann::json data = {{"version", CAIRN_VERSION},
                         {"subject", profile.traits().name},
                         {"hasCounts", profile.has(Measure::allocations)},
                         {"hasBlocks", profile.has(Measure::live_blocks)},
                         {"hasExit", profile.has(Measure::exit)},
                         {"isAttached", profile.is_attached},
                         {"sampleIntervalBytes", profile.sample_interval_bytes},
                         {"timeUnits", time_units_json(profile)},
                         {"filters", all_printable(options.filters)},
                         {"input", with_filters(file_word(options.file), options)},
                         {"inputForOneThread", input_for_one_thread(options)},
                         {"firstProcess", options.process},
                         {"combined", combined_data(profile)},
                         {"baseline", nullptr}};

  Report report{.warnings = profile.warnings};
  CodeTable code(profile.subject);
  if (const Profile* const baseline = options.baseline) {
    data["baseline"] =
        baseline_json({*baseline, baseline->processes[options.baseline_process]},
                      {profile, profile.processes[options.process]}, code, report.warnings);
    data["baseline"]["inputs"] = diff_inputs(options);
  }
  data["warnings"] = all_printable(report.warnings);
  data["processes"] = processes_json(profile, options.process, code);
  for (const nlohmann::json& process : data["processes"]) {
    if (process["sites"]["pruning"].get_ref<const std::string&>().empty()) continue;
    report.warnings.emplace_back("the smallest stacks are pruned; the page says how many");
    break;
  }
  data["code"] = code.to_json();
  if (options.with_sources) {
    data["code"]["sources"] =
        sources_json(profile, options.file, code.own_lines_of(profile), report.warnings);
  }
  report.html = page_with(data);
  return report;
}

}  // namespace cairn
