#include "view/text/summary.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "analysis/block_statistics.h"
#include "analysis/curve.h"
#include "analysis/peak_certainty.h"
#include "analysis/processes.h"
#include "analysis/sampling_error.h"
#include "analysis/snapshot_choice.h"
#include "analysis/threads.h"
#include "base/plain_text.h"
#include "view/text/findings.h"
#include "view/text/holder_table.h"
#include "view/text/next_commands.h"
#include "view/text/scan/scan_reports.h"
#include "view/text/screen.h"
#include "view/text/units.h"

namespace cairn {
namespace {

constexpr std::size_t kScreenLines = 23;  // A terminal of 24 lines needs one for the prompt.
constexpr std::size_t kLeastHolderLines = 4;
constexpr std::size_t kMostHolders = 10;
constexpr std::size_t kMostProcesses = 3;
constexpr std::size_t kMostWarnings = 4;
constexpr std::size_t kSparklineColumns = 32;

Span row_label(std::string_view label) { return {fmt::format("{:<14}", label)}; }

void show_figure(std::string_view label, std::uint64_t bytes, const std::string& detail,
                 Screen& screen) {
  screen.line({row_label(label),
               {fmt::format("{:>8}", format_bytes(bytes)), Style::strong},
               {"  " + detail}});
}

class SummaryPage {
 public:
  SummaryPage(const Profile& profile, const SummaryOptions& options)
      : profile_(profile),
        options_(options),
        index_(options.process ? *options.process : choose_process(profile, "")),
        process_(profile.processes[index_]),
        findings_(findings_of(profile, process_, options.top.value_or(kMostHolders), options.at)),
        unit_(profile.time_units.front()) {}

  std::string render() const {
    Screen top(options_.width, options_.colour);
    Screen bottom = top;
    if (profile_.is_attached) show_growth_first(top);
    if (is_tree()) show_processes(top);
    show_title(top);
    show_peak(top);
    show_counts(top);
    show_threads(top);
    show_resident(top);
    show_scan_findings(profile_, process_, top);
    show_timeline(top);
    show_types(top);
    if (!profile_.is_attached) show_growth_last(bottom);
    show_advice(bottom);
    show_peak_holders(kScreenLines - std::min(kScreenLines, top.height() + bottom.height()), top);
    top.append(bottom);
    return top.text();
  }

 private:
  bool is_of_pages() const { return profile_.subject == Subject::pages; }
  bool is_tree() const { return profile_.processes.size() > 1; }
  bool is_one_moment() const { return is_single_moment(profile_, process_); }
  // A digest, a pprof profile and one table of HPROF's have none.
  bool has_times() const {
    return is_recorded(process_) ||
           (!process_.timeline.empty() && process_.timeline.back().time != Moment());
  }
  std::string when(const Snapshot& snapshot) const {
    return format_ticks(ticks_of(snapshot.time, unit_), unit_);
  }

  // Nothing in an exact profile. Where no sample was taken, a share would say nothing.
  std::string error_before_detail(std::uint64_t bytes, const Turnover& turnover = {}) const {
    const std::uint64_t error = error_of_bytes(profile_, bytes, turnover);
    if (error == 0) return "";
    return (error < bytes ? format_error(error, bytes) : "±" + format_bytes(error)) + " ";
  }

  // Someone who attaches to a server wants to know this before all else.
  void show_growth_first(Screen& screen) const {
    constexpr std::size_t kMostGrowing = 3;
    const std::span growing = findings_.growing;
    show_steady_growth(profile_, growing.first(std::min(growing.size(), kMostGrowing)), screen);
    if (growing.empty())
      screen.line({{"Nothing grew steadily while cairn was attached", Style::strong}});
    screen.line();
  }

  void show_growth_last(Screen& screen) const {
    const std::vector<SteadyGrowth> notable = notable_growth(profile_, process_, findings_);
    if (!notable.empty()) screen.line();
    show_steady_growth(profile_, notable, screen);
  }

  void show_processes(Screen& screen) const {
    const Curve curve = combined_heap_curve(profile_);
    const CurvePoint peak = highest_point(curve);
    screen.line({{format_count(profile_.processes.size(), "process"), Style::strong},
                 {fmt::format(", together about {} at {}  ", format_bytes(peak.bytes),
                              format_duration(peak.ticks))},
                 {sparkline(maxima(curve, kSparklineColumns * 3 / 4)), Style::accent}});
    std::vector<std::size_t> shown = processes_by_peak(profile_);
    shown.resize(std::min(shown.size(), kMostProcesses));
    for (const std::size_t index : shown) {
      const Process& process = profile_.processes[index];
      screen.line({{fmt::format("{:>10}", format_bytes(peak_bytes_of(process))), Style::strong},
                   {fmt::format("  #{:<3} pid {:<7} ", index + 1, process.pid)},
                   {command_line_of(process), index == index_ ? Style::plain : Style::faint}});
    }
    screen.line();
  }

  void show_title(Screen& screen) const {
    std::string ending = describe_ending(process_.ending);
    if (!ending.empty() && !process_.timeline.empty()) {
      ending += " after " + when(process_.timeline.back());
    }
    const std::string number = is_tree() ? fmt::format("#{} ", index_ + 1) : "";
    const std::string command = command_line_of(process_);
    const std::size_t taken = std::min(screen.width() - 1, number.size() + ending.size() + 2);
    screen.line({{number + keep_start(command.empty() ? "(unknown command)" : command,
                                      screen.width() - taken),
                  Style::strong},
                 {"  " + ending,
                  process_.ending.kind == Ending::Kind::killed ? Style::warning : Style::faint}});
    if (!is_tree()) screen.line();
  }

  void show_peak(Screen& screen) const {
    const Totals& totals = findings_.totals;
    std::string detail = totals.peak && totals.peak_bytes > 0 && has_times()
                             ? "at " + when(process_.timeline[*totals.peak])
                             : "";
    if (totals.peak_total_bytes > totals.peak_bytes) {
      detail += fmt::format("{}{} with overhead", detail.empty() ? "" : "; ",
                            format_bytes(totals.peak_total_bytes));
      if (totals.peak && process_.timeline[*totals.peak].stack_bytes > 0) detail += " and stacks";
    }
    if (process_.peak_bounds) {
      detail = fmt::format("at least, and up to {}{}{}", format_bytes(process_.peak_bounds->most),
                           detail.empty() ? "" : "; ", detail);
    }
    const PeakCertainty certainty = peak_certainty_of(profile_, process_);
    if (certainty.is_vouched_for()) {
      return show_figure(
          is_of_pages() ? "Peak mapped" : "Peak heap", totals.peak_bytes,
          error_before_detail(totals.peak_bytes, turnover_at(process_, totals.peak_bytes)) + detail,
          screen);
    }
    if (!detail.empty()) detail += "; ";
    // A filter may have dropped some of what the lower bound counts.
    detail += certainty.most_bytes && !process_.peak_bounds
                  ? fmt::format("the true peak is {} to {}", format_bytes(certainty.least_bytes),
                                format_bytes(*certainty.most_bytes))
              : is_one_moment() ? "the peak is not known"
                                : "the true peak may be higher or lower";
    show_figure(certainty.title, totals.peak_bytes, detail, screen);
  }

  void show_counts(Screen& screen) const {
    const Totals& totals = findings_.totals;
    if (totals.allocated) {
      std::string detail =
          "in " + format_count(totals.allocated->blocks, is_of_pages() ? "mapping" : "allocation");
      if (const std::uint64_t error = error_of_allocations(profile_, process_)) {
        detail += " " + format_error(error, totals.allocated->blocks);
      }
      if (const std::optional<std::uint64_t> lifetime = median_lifetime_of(process_)) {
        detail += ", half freed within ~" + format_lifetime(*lifetime);
      }
      show_figure("Allocated", totals.allocated->bytes,
                  error_before_detail(totals.allocated->bytes) + detail, screen);
    }
    if (totals.live_at_end) {
      const Amount& live = *totals.live_at_end;
      std::string detail =
          "in " + format_count(live.blocks, is_of_pages() ? "mapping" : block_noun(profile_));
      if (const std::uint64_t kept = totals.kept_by_runtime.value_or(Amount()).bytes) {
        detail += fmt::format(", besides {} that system libraries keep", format_bytes(kept));
      }
      const bool is_running = process_.ending.kind == Ending::Kind::running;
      const char* const label = is_running ? "Live now" : "Live at exit";
      show_figure(is_of_pages() ? "Still mapped" : label, live.bytes,
                  error_before_detail(live.bytes) + detail, screen);
    } else if (!process_.timeline.empty() && has_times()) {
      const std::size_t last = process_.timeline.size() - 1;
      show_figure("Last snapshot", process_.timeline[last].heap_bytes,
                  "at " + format_snapshot_time(profile_, process_, last, unit_), screen);
    }
  }

  void show_resident(Screen& screen) const {
    if (!findings_.resident) return;
    const auto& [sample, live_heap, allocator] = *findings_.resident;
    if (profile_.is_attached)
      return show_figure("Peak resident", sample.resident_bytes(), "older blocks included", screen);
    if (is_of_pages()) {
      // With no blocks recorded, the allocator's mappings look like any others.
      return show_figure(
          "Peak resident", sample.resident_bytes(),
          fmt::format("anonymous {}, files {}, stacks {}",
                      format_bytes(sample.heap_bytes + sample.anonymous_bytes),
                      format_bytes(sample.file_bytes), format_bytes(sample.stack_bytes)),
          screen);
    }
    if (profile_.traits().is_garbage_collected) {
      return show_figure(
          "Peak resident", sample.resident_bytes(),
          fmt::format("Java heap {}, native {}, files {}", format_bytes(sample.heap_bytes),
                      format_bytes(sample.anonymous_bytes + sample.stack_bytes),
                      format_bytes(sample.file_bytes)),
          screen);
    }
    show_figure("Peak resident", sample.resident_bytes(),
                fmt::format("live heap {}, allocator and free space {},", format_bytes(live_heap),
                            format_bytes(allocator)),
                screen);
    screen.line({{fmt::format("{:24}other mappings {}, files {}, stacks {}", "",
                              format_bytes(sample.anonymous_bytes), format_bytes(sample.file_bytes),
                              format_bytes(sample.stack_bytes))}});
  }

  void show_timeline(Screen& screen) const {
    if (findings_.totals.peak_bytes == 0) return;
    // A run of a few ticks of the clock has more shape on another axis.
    constexpr std::uint64_t kLeastMicroseconds = 50'000;
    TimeUnit unit = unit_;
    const Moment& end = process_.timeline.back().time;
    if (unit == TimeUnit::milliseconds && end.microseconds < kLeastMicroseconds && end.bytes > 0) {
      unit = TimeUnit::bytes;
    }
    if (ticks_of(end, unit) == 0) return;
    screen.line({row_label("Timeline"),
                 {sparkline(maxima(heap_curve(process_, unit), kSparklineColumns)), Style::accent},
                 {"  " + format_ticks(ticks_of(end, unit), unit), Style::faint}});
  }

  void show_threads(Screen& screen) const {
    const std::vector<ThreadTotal> threads = threads_of(process_);
    const Amount all = findings_.totals.allocated.value_or(Amount());
    const auto matters = [&](const ThreadTotal& thread) {
      return thread.allocated.bytes >= all.bytes / 20 || thread.allocated.blocks >= all.blocks / 20;
    };
    // Many names can each be small, as a pool's numbered threads are.
    const bool is_spread = !threads.empty() && threads[0].allocated.bytes < all.bytes / 2;
    if (std::ranges::count_if(threads, matters) < 2 && !is_spread) return;
    const Span label = row_label("By thread");
    std::string list;
    for (std::size_t index = 0; index < threads.size(); ++index) {
      const std::string_view name = profile_.strings[threads[index].name];
      const std::string item =
          fmt::format("{} {}", name.empty() ? "(unknown)" : keep_start(printable(name), 30),
                      format_bytes(threads[index].allocated.bytes));
      const std::string rest = fmt::format(", and {} more", threads.size() - index);
      if (index > 0 && label.text.size() + columns_of(list) + columns_of(item) + rest.size() + 2 >
                           screen.width()) {
        list += rest;
        break;
      }
      list += (index == 0 ? "allocated: " : ", ") + item;
    }
    screen.line({label, {list}});
  }

  void show_types(Screen& screen) const {
    if (!findings_.holders_snapshot) return;
    const Span label = row_label(options_.at || is_one_moment() ? "Held by type" : "Peak by type");
    const std::vector<TypeShare>& shares = findings_.holders.types;
    const auto untyped = std::ranges::find(shares, StringId::empty, &TypeShare::type);
    std::string rest;
    if (untyped != shares.end() && untyped->live.bytes >= findings_.held_bytes / 20) {
      rest = fmt::format("; no type found for {}",
                         format_share(untyped->live.bytes, findings_.held_bytes));
    }
    const std::string types =
        list_types(profile_, shares, findings_.held_bytes,
                   screen.width() - std::min(screen.width(), label.text.size() + rest.size()));
    if (!types.empty()) screen.line({label, {types}, {rest, Style::faint}});
  }

  std::vector<Span> holders_heading(std::size_t snapshot) const {
    const Span bytes{fmt::format(" ({}) by", format_bytes(findings_.held_bytes))};
    if (is_one_moment()) return {{"Held by", Style::strong}};
    if (options_.at && options_.at->leaves_out_runtime && profile_.has(Measure::exit) &&
        process_.ending.kind != Ending::Kind::running) {
      return {{"Held at the exit", Style::strong}, bytes};
    }
    if (options_.at) {
      const std::string time = has_times()
                                   ? format_snapshot_time(profile_, process_, snapshot, unit_)
                                   : fmt::format("snapshot {}", snapshot);
      return {{"Held at " + time, Style::strong}, bytes};
    }
    if (findings_.held_bytes == findings_.totals.peak_bytes) {
      return {{"Held at the peak by", Style::strong}};
    }
    return {{snapshot == process_.peak ? "Held in the snapshot marked as the peak"
                                       : "Held in the largest snapshot with a tree",
             Style::strong},
            bytes};
  }

  void show_peak_holders(std::size_t lines, Screen& screen) const {
    if (findings_.totals.peak_bytes == 0) return;
    screen.line();
    if (!findings_.holders_snapshot) {
      screen.line({{"No snapshot has a tree, so who holds the memory is not known."}});
      return;
    }
    screen.line(holders_heading(*findings_.holders_snapshot));
    if (findings_.held_bytes == 0) screen.line({{"  nothing"}});
    show_holders(profile_, findings_.holders, findings_.held_bytes,
                 turnover_at(process_, findings_.held_bytes),
                 options_.top ? kEveryHolder : std::max(lines, kLeastHolderLines + 2) - 2, screen);
  }

  void show_advice(Screen& screen) const {
    const std::vector<std::string>& warnings = profile_.warnings;
    const std::vector<std::string> commands = next_commands(profile_, index_, findings_, options_);
    if (warnings.empty() && findings_.hints.empty() && commands.empty()) return;
    screen.line();
    const Span warning{"Warning: ", Style::warning};
    for (std::size_t index = 0; index < std::min(warnings.size(), kMostWarnings); ++index) {
      screen.paragraph(warning, printable(warnings[index]));
    }
    if (warnings.size() > kMostWarnings) {
      screen.paragraph(warning, fmt::format("and {} more, which cairn summary --json lists",
                                            warnings.size() - kMostWarnings));
    }
    for (const std::string& hint : findings_.hints) screen.paragraph({"Hint: "}, printable(hint));
    const char* label = "Next: ";
    for (const std::string& command : commands)
      screen.command({std::exchange(label, "  or: ")}, command);
  }

  const Profile& profile_;
  const SummaryOptions& options_;
  std::size_t index_;
  const Process& process_;
  Findings findings_;
  TimeUnit unit_;
};

}  // namespace

SummaryOptions summary_options_for(int fd) {
  constexpr std::size_t kNarrowest = 60;
  constexpr std::size_t kWidest = 120;
  SummaryOptions options;
  if (::isatty(fd) == 0) return options;
  const char* const no_colour = std::getenv("NO_COLOR");
  const char* const terminal = std::getenv("TERM");
  options.colour = (no_colour == nullptr || *no_colour == '\0') &&
                   (terminal == nullptr || std::string_view(terminal) != "dumb");
  if (winsize size{}; ::ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    options.width = std::clamp<std::size_t>(size.ws_col, kNarrowest, kWidest);
  }
  return options;
}

std::string render_summary(const Profile& profile, const SummaryOptions& options) {
  return SummaryPage(profile, options).render();
}

}  // namespace cairn
