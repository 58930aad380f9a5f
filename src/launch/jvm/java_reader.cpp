#include "launch/jvm/java_reader.h"

#include <algorithm>

#include "analysis/totals.h"
#include "profile/breakdown.h"

namespace cairn {
namespace {

struct JavaTimeline {
  std::vector<ledger::Point> points;
  std::vector<ledger::Change> changes;
  ledger::JavaState state{};
};

template <class Row>
std::vector<Row> read_latest(LedgerReader& ledger, ledger::Table table) {
  ledger.refresh();
  return ledger.read_all<Row>(table);
}

std::string_view text_within(std::string_view all, ledger::Text text) {
  if (std::uint64_t{text.offset} + text.length > all.size()) throw DamagedLedger("names");
  return all.substr(text.offset, text.length);
}

// The bounds keep every sum within 64 bits.
Amount checked_amount(ledger::Count count, Amount& sum) {
  const Amount amount{count.bytes, count.blocks};
  if ((count.bytes | count.blocks | sum.bytes | sum.blocks) >> 60 != 0)
    throw DamagedLedger("sites");
  sum += amount;
  return amount;
}

JavaTimeline read_java_timeline(LedgerReader& ledger) {
  // A running JVM may thin its timeline meanwhile, though never twice in quick succession.
  for (int attempts = 0; attempts < 20; ++attempts) {
    JavaTimeline timeline;
    timeline.state = ledger.read<ledger::JavaState>(ledger::kJavaState, 0, 1)[0];
    ledger.refresh();
    const ledger::TimelineState state = ledger.header().timeline;
    if (state.points > ledger::kMaxJavaPoints) break;
    timeline.points = ledger.read<ledger::Point>(ledger::points_table(state), 0, state.points);
    if (timeline.points.empty()) timeline.points.emplace_back();
    timeline.changes = ledger.read<ledger::Change>(ledger::changes_table(state), 0,
                                                   timeline.points.back().changes_end);
    ledger.refresh();
    if (ledger.header().timeline.thinnings == state.thinnings) return timeline;
  }
  throw DamagedLedger("time");
}

// Keeps the sum of the sites as it adds snapshots to a process.
class SnapshotAdder {
 public:
  explicit SnapshotAdder(Process& process) : process_(process), held_(process.sites.size()) {}

  void hold(std::size_t site, ledger::Count live) {
    if (site >= held_.size()) throw DamagedLedger("sites");
    Amount& held = held_[static_cast<SiteId>(site)];
    if (held == Amount{live.bytes, live.blocks}) return;
    total_ -= held;
    held = checked_amount(live, total_);
    changed_.push_back(static_cast<SiteId>(site));
  }

  void add_snapshot(Moment time) {
    if ((time.microseconds | time.bytes) >> 62 != 0) throw DamagedLedger("time");
    latest_ = {std::max(latest_.microseconds, time.microseconds),
               std::max(latest_.bytes, time.bytes)};
    Snapshot snapshot{.time = latest_, .heap_bytes = total_.bytes, .has_breakdown = true};
    std::ranges::sort(changed_);
    changed_.erase(std::unique(changed_.begin(), changed_.end()), changed_.end());
    for (const SiteId site : std::exchange(changed_, {})) {
      snapshot.changes.push_back({site, held_[site]});
    }
    process_.timeline.push_back(std::move(snapshot));
  }

 private:
  Process& process_;
  Breakdown held_;
  Amount total_;
  Moment latest_;
  std::vector<SiteId> changed_;
};

void add_collections(const JavaTimeline& timeline, SnapshotAdder& adder) {
  std::uint64_t next = 0;
  for (const auto& [level, changes_end] : timeline.points) {
    if (changes_end < next || changes_end > timeline.changes.size()) throw DamagedLedger("time");
    for (; next < changes_end; ++next) {
      adder.hold(timeline.changes[next].site, timeline.changes[next].live());
    }
    adder.add_snapshot({level.microseconds, level.moved_bytes});
  }
}

// Without a last collection, a JVM is shown as the latest one left it, or garbage would pass for
// its peak. If it is gone and none were forced, that may be long ago, so it is shown with all that
// it had not collected.
void add_ending(const JavaTimeline& timeline, const std::vector<ledger::JavaSite>& sites,
                bool is_running, std::uint64_t microseconds, SnapshotAdder& adder, Process& process,
                std::vector<Gap>& gaps) {
  const bool has_collected = timeline.points.size() > 1;
  if (has_collected) process.peak = largest_snapshot(process);
  Moment end{microseconds};
  for (const ledger::JavaSite& site : sites)
    end.bytes += site.allocated.bytes + site.collected.bytes;
  if (timeline.state.has_last_collection == 0 && !sites.empty()) {
    if (is_running && has_collected) {
      gaps.push_back({"what is live is as of its latest garbage collection"});
    } else if (has_collected && timeline.state.forces_collections != 0) {
      gaps.push_back(
          {"it ended without a last garbage collection, so what is live at the end is as of "
           "the latest full one; the peak and the allocated amounts are unaffected"});
    } else {
      for (std::size_t site = 0; site < sites.size(); ++site) {
        adder.hold(site, sites[site].uncollected());
      }
      gaps.push_back({is_running
                          ? "it has had no garbage collection yet, so all counts as live"
                          : "it ended without a last garbage collection, so what is live at "
                            "the end includes garbage; the allocated amounts are unaffected"});
    }
  }
  adder.add_snapshot(end);
  if (!has_collected) process.peak = largest_snapshot(process);
}

JavaPeak java_peak_of(const JavaTimeline& timeline, const std::vector<ledger::JavaSite>& sites) {
  const ledger::JavaState& state = timeline.state;
  std::uint64_t uncollected = 0;
  for (const ledger::JavaSite& site : sites) uncollected += site.uncollected().bytes;
  JavaPeak peak{JavaPeak::Method::own_collections, state.most_reachable_bytes,
                std::max(state.most_uncollected_bytes, uncollected)};
  if (state.forces_collections == 0) return peak;
  // A refusal does not matter if the heap was later seen to be about as large.
  const bool has_missed =
      state.most_refused_bytes >
      (timeline.points.size() > 1 ? ledger::next_java_peak(peak.least_bytes) : 0);
  peak.method =
      has_missed ? JavaPeak::Method::refused_collections : JavaPeak::Method::forced_collections;
  return peak;
}

void add_java_warnings(const LedgerReader& ledger, std::vector<Gap>& gaps) {
  if (ledger.header().rows[ledger::kJavaWarnings] > ledger::kMaxJavaWarnings) {
    throw DamagedLedger("warnings");
  }
  for (const auto& warning : ledger.read_all<ledger::JavaWarning>(ledger::kJavaWarnings)) {
    gaps.push_back({ledger.text(warning.text), warning.is_loss != 0});
  }
}

}  // namespace

std::string estimate_warning(std::uint32_t sample_bytes) {
  const bool is_round = sample_bytes % 1024 == 0;
  return fmt::format("every amount is an estimate, from one sample in about {} {} allocated",
                     is_round ? sample_bytes / 1024 : sample_bytes, is_round ? "KiB" : "bytes");
}

JavaReader::JavaReader(Profile& profile) : profile_(profile), stacks_(profile.stacks) {
  for (const FrameId id : profile.frames.ids()) {
    const auto& [function, file, line] = profile.frames[id].locations.front();
    frames_[{function, file, line}] = id;
  }
}

std::vector<FrameId> JavaReader::add_frames(std::span<const ledger::JavaFrame> rows,
                                            std::string_view text) {
  std::vector<FrameId> ids;
  for (const ledger::JavaFrame& row : rows) {
    const Location place{profile_.strings.intern(text_within(text, row.function)),
                         profile_.strings.intern(text_within(text, row.file)), row.line};
    const auto [entry, is_new] = frames_.try_emplace({place.function, place.file, place.line});
    if (is_new) entry->second = profile_.frames.add({.locations = {place}});
    ids.push_back(entry->second);
  }
  return ids;
}

Process JavaReader::read(LedgerReader& ledger, bool is_running, std::uint64_t end_nanoseconds,
                         std::vector<Gap>& gaps) {
  // A row refers only to older rows, so each table is counted before those that it refers to.
  const JavaTimeline timeline = read_java_timeline(ledger);
  const auto sites = read_latest<ledger::JavaSite>(ledger, ledger::kJavaSites);
  const auto traces = read_latest<std::uint32_t>(ledger, ledger::kJavaTraces);
  const auto frame_rows = read_latest<ledger::JavaFrame>(ledger, ledger::kJavaFrames);
  const auto letters = read_latest<char>(ledger, ledger::kText);
  const std::string_view text(letters.data(), letters.size());
  const std::vector<FrameId> frames = add_frames(frame_rows, text);

  const ledger::Header& header = ledger.header();
  Process process{.pid = header.pid, .parent_pid = header.parent_pid, .command = ledger.command()};
  process.sites.reserve(sites.size());
  Amount allocated;
  std::vector<std::uint64_t> keys;
  for (const ledger::JavaSite& row : sites) {
    const auto [first, count, thread] = row.trace;
    if (count > ledger::kMaxDepth || std::uint64_t{first} + count > traces.size()) {
      throw DamagedLedger("stacks");
    }
    Site site{.allocated = checked_amount(row.allocated, allocated),
              .type = profile_.strings.intern(text_within(text, row.type))};
    for (std::uint32_t left = count; left > 0; --left) {
      const std::uint32_t frame = traces[first + left - 1];
      if (frame >= frames.size()) throw DamagedLedger("stacks");
      site.stack = stacks_.intern(site.stack, frames[frame]);
    }
    keys.push_back(site.key());
    process.sites.add(site);
  }
  std::ranges::sort(keys);
  if (std::ranges::adjacent_find(keys) != keys.end()) throw DamagedLedger("sites");

  SnapshotAdder adder(process);
  add_collections(timeline, adder);
  const std::uint64_t age = end_nanoseconds - std::min(end_nanoseconds, header.start_nanoseconds);
  add_java_warnings(ledger, gaps);
  add_ending(timeline, sites, is_running, age / 1000, adder, process, gaps);
  process.java_peak = java_peak_of(timeline, sites);
  return process;
}

}  // namespace cairn
