#include "view/terminal/top.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/curve.h"
#include "analysis/totals.h"
#include "base/plain_text.h"
#include "view/text/findings.h"
#include "view/text/holder_table.h"
#include "view/text/units.h"

namespace cairn {
namespace {

constexpr std::uint64_t kGrowthWindowMicroseconds = 10'000'000;

Span top_label(std::string_view label) { return {fmt::format("{:<10}", label)}; }
Span top_figure(std::uint64_t bytes) {
  return {fmt::format("{:>8}", format_bytes(bytes)), Style::strong};
}

}  // namespace

void TopView::update(Profile profile, std::uint32_t identity) {
  profile_ = std::move(profile);
  const std::vector<Snapshot>& timeline = profile_.processes.front().timeline;
  const std::uint64_t now = timeline.back().time.microseconds;
  const std::uint64_t window_starts = now - std::min(now, kGrowthWindowMicroseconds);
  const Blame blame(profile_);
  if (std::exchange(identity_, identity) != identity) {
    // Growth from before `cairn top` was started comes from the timeline.
    std::size_t earlier = 0;
    while (earlier + 1 < timeline.size() &&
           timeline[earlier + 1].time.microseconds < window_starts) {
      ++earlier;
    }
    history_ = {reading_of(holders_at(blame, earlier), earlier)};
  }
  largest_ = holders_at(blame, timeline.size() - 1);
  history_.push_back(reading_of(largest_, timeline.size() - 1));
  while (history_.size() > 2 && history_[1].microseconds <= window_starts) history_.pop_front();
  find_growth();
}

Holders TopView::holders_at(const Blame& blame, std::size_t snapshot) const {
  const Process& process = profile_.processes.front();
  return find_holders(blame, process, breakdown_at(process, snapshot), SIZE_MAX);
}

TopView::Reading TopView::reading_of(const Holders& holders, std::size_t snapshot) const {
  Reading reading{profile_.processes.front().timeline[snapshot].time.microseconds};
  for (const Holder& holder : holders.largest) reading.held[key_of(holder.place)] += holder.live;
  return reading;
}

std::string TopView::key_of(const CodePlace& place) const {
  return fmt::format("{}\n{}\n{}\n{}", name_of(profile_, place),
                     profile_.strings[place.location.file], place.location.line,
                     profile_.modules[place.module].path);
}

void TopView::find_growth() {
  const std::map<std::string, Amount>& earlier = history_.front().held;
  growing_ = {};
  gained_bytes_ = 0;
  for (const Holder& holder : largest_.largest) {
    const auto found = earlier.find(key_of(holder.place));
    const Amount before = found == earlier.end() ? Amount{} : found->second;
    if (holder.live.bytes <= before.bytes) continue;
    const Amount gain{holder.live.bytes - before.bytes,
                      holder.live.blocks - std::min(holder.live.blocks, before.blocks)};
    growing_.largest.push_back({holder.place, gain, holder.largest_stack, holder.kept_by_runtime});
    gained_bytes_ += gain.bytes;
  }
  std::ranges::stable_sort(growing_.largest, std::greater(),
                           [](const Holder& holder) { return holder.live.bytes; });
}

void TopView::show_heading(Screen& screen) const {
  const Process& process = profile_.processes.front();
  const Snapshot& now = process.timeline.back();
  const std::string ending = describe_ending(process.ending);
  const std::string state =
      fmt::format("  pid {}, {} after {}", process.pid, ending.empty() ? "ended" : ending,
                  format_duration(now.time.microseconds));
  const std::size_t room = screen.width() - std::min(screen.width() - 1, state.size());
  screen.line({{keep_start(command_line_of(process), room), Style::strong}, {state, Style::faint}});

  screen.line(
      {top_label(profile_.subject == Subject::pages ? "Mapped" : "Heap"),
       top_figure(now.heap_bytes),
       {fmt::format("  peak {}  ", format_bytes(peak_bytes_of(process)))},
       {sparkline(maxima(heap_curve(process, TimeUnit::milliseconds), 24)), Style::accent}});
  if (!process.memory.empty() && process.ending.kind == Ending::Kind::running) {
    const MemorySample& sample = process.memory.back();
    screen.line(
        {top_label("Resident"),
         top_figure(sample.resident_bytes()),
         {profile_.is_attached
              ? "  older blocks included"
              : fmt::format("  allocator {}, other mappings {}, files {}, stacks {}",
                            format_bytes(sample.heap_bytes), format_bytes(sample.anonymous_bytes),
                            format_bytes(sample.file_bytes), format_bytes(sample.stack_bytes))}});
  }
  // A JVM's first warning says that it is sampled, or how old its figures are.
  const bool is_collected = profile_.traits().is_garbage_collected;
  if (!profile_.complete || profile_.is_attached || (is_collected && !profile_.warnings.empty())) {
    screen.paragraph({"Warning: ", Style::warning}, printable(profile_.warnings.front()));
  }
}

Screen TopView::render(const TopOptions& options) const {
  Screen screen(options.width, options.colour);
  Screen growth = screen;
  show_heading(screen);

  constexpr std::size_t kLeastLines = 8;
  const std::size_t lines =
      std::max(options.height, screen.height() + kLeastLines) - screen.height();
  const std::uint64_t window = std::max<std::uint64_t>(
      history_.back().microseconds -
          std::min(history_.back().microseconds, history_.front().microseconds),
      1);
  growth.line();
  if (gained_bytes_ == 0) {
    growth.line({{"Nothing grew in the last " + format_duration(window), Style::strong}});
  } else {
    const double per_second =
        static_cast<double>(gained_bytes_) * 1e6 / static_cast<double>(window);
    growth.line({{"Gained in the last " + format_duration(window), Style::strong},
                 {fmt::format(" ({}/s) by", format_bytes(static_cast<std::uint64_t>(
                                                std::min(per_second, 1e18))))}});
    show_holders(profile_, growing_, gained_bytes_, {}, lines * 2 / 5 - 1, growth);
  }

  screen.line();
  const std::uint64_t held = profile_.processes.front().timeline.back().heap_bytes;
  screen.line({{held == 0 ? "Nothing is held now" : "Held now by", Style::strong}});
  show_holders(profile_, largest_, held, {}, lines - growth.height() - 2, screen);
  screen.append(growth);
  return screen;
}

}  // namespace cairn
