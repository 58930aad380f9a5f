#include "formats/consistency.h"

#include <algorithm>

#include "base/error.h"
#include "profile/breakdown.h"

namespace cairn {
namespace {

void require_that(bool holds, const char* fault) {
  if (!holds) throw Error("is damaged: {}", fault);
}

std::uint64_t checked_sum(std::initializer_list<std::uint64_t> terms) {
  std::uint64_t sum = 0;
  for (const std::uint64_t term : terms) {
    require_that(!__builtin_add_overflow(sum, term, &sum), "a total does not fit in 64 bits");
  }
  return sum;
}

Amount checked_sum(const Amount& first, const Amount& second) {
  return {checked_sum({first.bytes, second.bytes}), checked_sum({first.blocks, second.blocks})};
}

void check_code(const Profile& profile) {
  for (const Frame& frame : profile.frames) {
    require_that(index_of(frame.module) < profile.modules.size(), "a module is out of range");
    for (const Location& location : frame.locations) {
      require_that(index_of(std::max(location.function, location.file)) < profile.strings.size(),
                   "a string is out of range");
    }
  }
  for (const StackId id : profile.stacks.ids()) {
    if (id == StackId::empty) continue;
    const Stack& stack = profile.stacks[id];
    require_that(stack.caller < id, "a stack comes before its caller");
    require_that(index_of(stack.frame) < profile.frames.size(), "a frame is out of range");
  }
}

void check_ids(const Profile& profile, const Site& site) {
  require_that(index_of(site.stack) < profile.stacks.size(), "a stack is out of range");
  require_that(index_of(std::max(site.type, site.thread)) < profile.strings.size(),
               "a string is out of range");
}

// Returns what they hold together.
Amount check_shared_holdings(const Profile& profile, const SharedHoldings& shared) {
  Amount total;
  for (const SiteId id : shared.sites.ids()) {
    check_ids(profile, shared.sites[id]);
    require_that(
        shared.sites[id].allocated == Amount() && !profile.is_stand_in(shared.sites[id].stack),
        "a shared site is not an inherited one");
    total = checked_sum(total, shared.live[id]);
  }
  return total;
}

void check_shared_part(const Profile& profile, const Process& process, const SharedPart& part,
                       const std::vector<Amount>& totals) {
  require_that(part.index < totals.size() && !process.timeline.empty() &&
                   process.timeline.front().has_breakdown,
               "shared holdings are out of range");
  const SharedHoldings& shared = profile.shared_holdings[part.index];
  Amount rest = totals[part.index];
  std::size_t least = 0;
  for (const SiteId site : part.unshared) {
    require_that(index_of(site) >= least && index_of(site) < shared.sites.size(),
                 "a shared site is out of range");
    least = index_of(site) + 1;
    rest -= shared.live[site];
  }
  for (const Snapshot& snapshot : process.timeline) {
    for (const auto& [site, live] : snapshot.changes) {
      if (!profile.is_stand_in(process.sites[site].stack)) continue;
      require_that(&snapshot == &process.timeline.front(), "a stand-in site changes");
      rest -= live;
    }
  }
  require_that(rest == Amount(), "shared holdings do not add up to their stand-ins");
}

void check_sites(const Profile& profile, const Process& process) {
  Amount allocated;
  std::vector<std::pair<std::uint64_t, StringId>> keys;
  keys.reserve(process.sites.size());
  for (const Site& site : process.sites) {
    check_ids(profile, site);
    allocated = checked_sum(allocated, site.allocated);
    keys.emplace_back(site.key(), site.thread);
  }
  std::sort(keys.begin(), keys.end());
  require_that(std::adjacent_find(keys.begin(), keys.end()) == keys.end(),
               "two sites share a stack and a type");
  for (const BlockSample& sample : process.samples) {
    require_that(index_of(sample.site) < process.sites.size(), "a sample's site is out of range");
  }
}

void check_breakdowns(const Process& process) {
  Breakdown live(process.sites.size());
  Amount total;
  for (const Snapshot& snapshot : process.timeline) {
    checked_sum({snapshot.heap_bytes, snapshot.extra_bytes, snapshot.stack_bytes});
    std::size_t least = 0;
    for (const Holding& change : snapshot.changes) {
      require_that(index_of(change.site) < live.size(), "a site is out of range");
      require_that(index_of(change.site) >= least, "a snapshot's sites are out of order");
      least = index_of(change.site) + 1;
      total -= live[change.site];
    }
    for (const Holding& change : snapshot.changes) total = checked_sum(total, change.live);
    advance(live, snapshot);
    require_that(
        snapshot.has_breakdown ? total.bytes == snapshot.heap_bytes : snapshot.changes.empty(),
        "a snapshot's sites do not add up to its heap");
  }
}

void check_times(const Process& process) {
  Moment last;
  for (const Snapshot& snapshot : process.timeline) {
    const Moment& time = snapshot.time;
    require_that(time.microseconds >= last.microseconds && time.bytes >= last.bytes &&
                     time.instructions >= last.instructions,
                 "snapshots are out of order");
    last = time;
  }
  checked_sum({process.start_microseconds, last.microseconds});
  std::uint64_t sampled = 0;
  for (const MemorySample& sample : process.memory) {
    require_that(sample.microseconds >= sampled, "memory samples are out of order");
    sampled = sample.microseconds;
    checked_sum({sample.heap_bytes, sample.anonymous_bytes, sample.file_bytes, sample.stack_bytes});
  }
}

void check_scan(const Profile& profile, const Scan& scan) {
  // Each live block is lost, or indirectly lost, or has one owner.
  Table<SiteId, Amount> found(scan.sites.size());
  Table<OwnerId, std::size_t> depths(scan.owners.size());
  for (const OwnerId id : scan.owners.ids()) {
    if (id == OwnerId::none) continue;
    const Owner& owner = scan.owners[id];
    require_that(owner.parent < id, "an owner comes before its parent");
    depths[id] = depths[owner.parent] + 1;
    require_that(depths[id] <= kDeepestOwner, "its owners are nested too deeply");
    require_that(index_of(std::max(owner.name, owner.file)) < profile.strings.size(),
                 "a string is out of range");
    for (const auto& [site, live] : owner.held) {
      require_that(index_of(site) < found.size(), "a site is out of range");
      found[site] = checked_sum(found[site], live);
    }
  }
  Amount total;
  for (const SiteId id : scan.sites.ids()) {
    const ScannedSite& site = scan.sites[id];
    check_ids(profile, {.stack = site.stack, .allocated = {}, .type = site.type});
    require_that(checked_sum(found[id], checked_sum(site.lost, site.indirect)) == site.live,
                 "a scan's owners do not add up to its sites");
    total = checked_sum(checked_sum(total, site.live), site.through);
    total.bytes = checked_sum({total.bytes, site.resident_bytes, site.pinned_bytes});
  }
}

}  // namespace

void check_consistency(const Profile& profile) {
  require_that(!profile.processes.empty(), "it has no process");
  require_that(!profile.time_units.empty(), "it has no time unit");
  check_code(profile);
  std::vector<Amount> shared_totals;
  for (const SharedHoldings& shared : profile.shared_holdings) {
    shared_totals.push_back(check_shared_holdings(profile, shared));
  }
  for (const Process& process : profile.processes) {
    require_that(!process.peak || *process.peak < process.timeline.size(),
                 "a peak is out of range");
    check_sites(profile, process);
    check_breakdowns(process);
    check_times(process);
    for (const Scan& scan : process.scans) check_scan(profile, scan);
    if (process.shared) check_shared_part(profile, process, *process.shared, shared_totals);
  }
}

}  // namespace cairn
