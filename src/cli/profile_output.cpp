#include "cli/profile_output.h"

#include "analysis/filtered_peak.h"
#include "analysis/processes.h"
#include "analysis/shared_holdings.h"
#include "base/output_file.h"
#include "base/plain_text.h"
#include "base/progress.h"
#include "formats/cairn/cairn_writer.h"
#include "view/page/browser.h"
#include "view/text/summary.h"

namespace cairn::cli {

Profile profile_so_far(ProfileBuilder builder, Collector& collector, Symbolizer& symbolizer,
                       const std::vector<std::string>& command) {
  collector.for_each_running([&](LedgerReader& ledger) {
    builder.finish(ledger, {Ending::Kind::running}, monotonic_nanoseconds());
  });
  return builder.build(collector.process_table(), symbolizer, command);
}

WriteResult try_to_write(const Profile& profile, RunOutputs& outputs, const std::string& name,
                         const std::filesystem::path& fallback) {
  const std::string content = write_cairn(profile);
  try {
    return {.file = outputs.write(name, content)};
  } catch (const Error& failure) {
    try {
      if (!fallback.empty()) write_output_file(fallback, content, {Readers()});
    } catch (const Error&) {
      // Its ledgers can still be read.
    }
    return {.failure = failure.what()};
  }
}

WriteResult write_and_summarize(const std::function<Profile()>& make_profile, RunOutputs& outputs,
                                const std::string& name, const std::filesystem::path& fallback,
                                bool open) {
  std::string summary;
  WriteResult result;
  try {
    const Progress progress("naming frames and writing the profile");
    Profile profile = make_profile();
    result = try_to_write(profile, outputs, name, fallback);
    warn_of_approximate_peak(profile);
    expand_shared_part(profile, profile.processes[choose_process(profile, "")]);
    SummaryOptions options = summary_options_for(STDERR_FILENO);
    if (!result.file.empty()) options.file = result.file;
    summary = render_summary(profile, options);
    if (open) summary += write_and_open_report(profile, result.file.empty() ? name : result.file);
  } catch (const std::exception& error) {
    result = {.failure = fmt::format("cannot make the profile: {}", error.what())};
  }
  std::fputs(summary.c_str(), stderr);
  if (result.file.empty()) {
    std::fprintf(stderr, "cairn: %s\n", printable(result.failure).c_str());
  } else if (result.file != name) {
    std::fprintf(stderr, "cairn: warning: a newer run has taken %s, so this profile is in %s\n",
                 printable(name).c_str(), printable(result.file).c_str());
  }
  return result;
}

}  // namespace cairn::cli
