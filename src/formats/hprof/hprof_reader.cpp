#include "formats/hprof/hprof_reader.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/name_list.h"
#include "formats/consistency.h"
#include "formats/hprof/hprof_lines.h"
#include "formats/hprof/hprof_text.h"
#include "formats/massif/import.h"
#include "formats/massif/line_reader.h"
#include "formats/massif/scanning.h"
#include "formats/massif/text_limits.h"
#include "profile/breakdown.h"
#include "profile/stack_interner.h"

namespace cairn {
namespace {

// HPROF does not write its total, but each percentage, good to 0.005, narrows it down.
std::uint64_t stated_live_bytes(const hprof::SitesBlock& block, std::uint64_t listed) {
  if (!block.by_live_bytes) return listed;
  auto least = static_cast<double>(listed);
  auto most = static_cast<double>(kLargestSize);
  const auto narrow = [&](double bytes, double percent) {
    constexpr double kRounding = 0.00501;
    least = std::max(least, 100 * bytes / (percent + kRounding));
    if (percent > kRounding) most = std::min(most, 100 * bytes / (percent - kRounding));
  };
  double so_far = 0;
  std::uint64_t rank = 0;
  for (const hprof::Row& row : block.rows) {
    so_far += static_cast<double>(row.live_bytes);
    narrow(static_cast<double>(row.live_bytes), row.self_percent);
    if (row.rank == ++rank) narrow(so_far, row.accumulated_percent);
  }
  const bool is_more = least > static_cast<double>(listed) && least <= most && most < 2 * least;
  return is_more ? static_cast<std::uint64_t>(std::round((least + most) / 2)) : listed;
}

class HprofImporter {
 public:
  explicit HprofImporter(std::string_view content)
      : text_(hprof::parse_text(content)), profile_(text_.profile), interner_(profile_.stacks) {}

  Profile to_profile() && {
    choose_blocks();
    profile_.time_units = {TimeUnit::milliseconds};
    for (const hprof::SitesBlock& block : text_.blocks) add_snapshot(block);
    report_missing(profile_, lost_traces_, "trace", "not in the text, so its frames are unknown");
    process_.peak = largest_snapshot(process_);
    // A file that was exported from Massif's has 0 for every count.
    const bool is_counted =
        peak_bytes_of(process_) == 0 ||
        std::ranges::any_of(process_.sites, [](const Site& site) { return site.allocated.blocks; });
    profile_.measures = is_counted ? counted_measures() : Measures();
    set_usual_language(profile_);
    warn_of_cutoff(process_.timeline.back());
    profile_.processes.push_back(std::move(process_));
    check_consistency(profile_);
    return std::move(profile_);
  }

 private:
  struct Listing {
    SiteId site{};
    const hprof::Row* row = nullptr;
  };

  // A table that was cut short would look like a heap that shrank.
  void choose_blocks() {
    std::vector<hprof::SitesBlock>& blocks = text_.blocks;
    const bool ends_early = !blocks.empty() && !blocks.back().is_whole;
    std::erase_if(blocks, [](const auto& block) { return !block.is_whole && block.rows.empty(); });
    if (blocks.empty()) {
      throw Error(
          "is HPROF's text, but has no SITES table: it was cut short, or the agent was "
          "not given heap=sites");
    }
    if (std::ranges::none_of(blocks, &hprof::SitesBlock::is_whole)) {
      report_missing(profile_, "this is only a part of HPROF's SITES table");
    } else if (std::erase_if(blocks, [](const auto& block) { return !block.is_whole; }) > 0 ||
               ends_early) {
      report_missing(profile_, "a SITES table that was cut short is left out");
    }
  }

  void add_snapshot(const hprof::SitesBlock& block) {
    std::vector<Listing> listings;
    Snapshot snapshot{.time = moment_of(block), .has_breakdown = true};
    for (const hprof::Row& row : block.rows) {
      listings.push_back({site_of(row), &row});
      snapshot.heap_bytes += row.live_bytes;
    }
    // A site that is no longer listed holds nothing.
    for (const SiteId site : std::exchange(last_listed_, {})) listings.push_back({site});
    std::ranges::sort(listings, {}, &Listing::site);

    live_.resize(process_.sites.size());
    for (auto next = listings.begin(); next != listings.end();) {
      const SiteId site = next->site;
      Amount live;
      Amount allocated;
      for (; next != listings.end() && next->site == site; ++next) {
        if (next->row == nullptr) continue;
        add(live, {next->row->live_bytes, next->row->live_objects});
        add(allocated, {next->row->allocated_bytes, next->row->allocated_objects});
        process_.sites[site].allocated = allocated;
        last_listed_.push_back(site);
      }
      if (std::exchange(live_[site], live) != live) snapshot.changes.push_back({site, live});
    }
    if (const std::uint64_t stated = stated_live_bytes(block, snapshot.heap_bytes);
        stated > snapshot.heap_bytes) {
      snapshot.unlisted_bytes = stated - snapshot.heap_bytes;
    }
    process_.timeline.push_back(std::move(snapshot));
  }

  static void add(Amount& sum, const Amount& amount) {
    if (sum += amount; std::max(sum.bytes, sum.blocks) > kLargestSize) {
      throw Error("is damaged: a site is too large to be real");
    }
  }

  // Dates are local, and so go back when the clocks do.
  Moment moment_of(const hprof::SitesBlock& block) {
    if (!text_.created) text_.created = block.time;
    Moment moment = process_.timeline.empty() ? Moment() : process_.timeline.back().time;
    if (block.time && *block.time > *text_.created) {
      const auto seconds = static_cast<std::uint64_t>(*block.time - *text_.created);
      moment.microseconds = std::max(moment.microseconds, seconds * 1'000'000);
    }
    return moment;
  }

  SiteId site_of(const hprof::Row& row) {
    const auto [stack, depth] = trace_numbered(row.trace);
    const Site site{.stack = stack, .type = profile_.strings.intern(row.type)};
    const auto [entry, is_new] =
        sites_.try_emplace(site.key(), static_cast<SiteId>(process_.sites.size()));
    if (!is_new) return entry->second;
    if ((frames_of_sites_ += depth) > kMostStackFrames) {
      throw Error("the traces of its sites have more than the limit of {} million frames",
                  kMostStackFrames / 1'000'000);
    }
    return process_.sites.add(site);
  }

  std::pair<StackId, std::size_t> trace_numbered(std::uint64_t number) {
    const auto [entry, is_new] = stacks_.try_emplace(number);
    if (!is_new) return entry->second;
    const auto trace = text_.traces.find(number);
    if (trace == text_.traces.end()) {
      // Its number stands in for it, so that the rows of one class stay apart.
      lost_traces_.add(number);
      const Location place{profile_.strings.intern(fmt::format("(trace {})", number))};
      const FrameId frame = profile_.frames.add({.locations = {place}});
      return entry->second = {interner_.intern(StackId::empty, frame), 1};
    }
    std::vector<FrameId>& frames = trace->second;
    StackId stack = interner_.intern(frames);
    copies_.resize(profile_.stacks.size());
    // Traces can read alike and yet differ: in their thread, or in a line that is not shown.
    if (const std::uint64_t copy = copies_[stack]++; copy > 0 && !frames.empty()) {
      Frame outermost = profile_.frames[frames.back()];
      outermost.address = copy;
      frames.back() = profile_.frames.add(std::move(outermost));
      stack = interner_.intern(frames);
    }
    return entry->second = {stack, frames.size()};
  }

  void warn_of_cutoff(const Snapshot& snapshot) {
    if (snapshot.unlisted_bytes == 0) return;
    const double listed =
        hprof::percent(snapshot.heap_bytes, snapshot.heap_bytes + snapshot.unlisted_bytes);
    profile_.warnings.push_back(fmt::format(
        "the sites that are listed hold {:.2f}% of the live bytes, and totals count only those",
        listed));
    // HPROF's default cutoff leaves out a few percent. No budget can be judged without much more.
    constexpr double kLeastPercent = 90;
    if (listed < kLeastPercent) profile_.complete = false;
  }

  hprof::Text text_;
  Profile& profile_;
  Process process_;
  StackInterner interner_;
  std::map<std::uint64_t, std::pair<StackId, std::size_t>> stacks_;  // With their depths.
  Table<StackId, std::uint64_t> copies_;
  std::map<std::uint64_t, SiteId> sites_;
  Table<SiteId, Amount> live_;
  std::vector<SiteId> last_listed_;
  std::uint64_t frames_of_sites_ = 0;
  Tally lost_traces_;
};

bool starts_with_rows(std::string_view content) {
  constexpr std::size_t kHeadBytes = 4096;
  LineReader lines(content.substr(0, kHeadBytes));
  while (const auto line = lines.next()) {
    if (hprof::parse_row(trimmed(*line))) return true;
  }
  return false;
}

}  // namespace

bool looks_like_hprof(std::string_view content) {
  return contains_any(content, {"JAVA PROFILE 1.", "SITES BEGIN", "alloc'ed"}) ||
         (contains_any(content, {"TRACE"}) && contains_any(content, {".java:"})) ||
         (contains_any(content, {"accum"}) && contains_any(content, {"objs"})) ||
         starts_with_rows(content);
}

Profile read_hprof(std::string_view content) {
  if (content.find(kNoBreakSpace) == content.npos) return HprofImporter(content).to_profile();
  const std::string plain = with_plain_spaces(content);
  return HprofImporter(plain).to_profile();
}

}  // namespace cairn
