#include "analysis/shared_holdings.h"

#include <algorithm>

#include "analysis/stack_rewriting.h"

namespace cairn {
namespace {

// Calls `visit(site, live)` for each shared site that the process holds as it was.
template <class Visit>
void for_each_shared_site(const Profile& profile, const SharedPart& part, const Visit& visit) {
  const SharedHoldings& shared = profile.shared_holdings[part.index];
  auto unshared = part.unshared.begin();
  for (const SiteId id : shared.sites.ids()) {
    if (unshared != part.unshared.end() && *unshared == id) {
      ++unshared;
    } else if (shared.live[id] != Amount()) {
      visit(shared.sites[id], shared.live[id]);
    }
  }
}

std::array<Amount, 2> stand_in_amounts(const Profile& profile, const SharedPart& part) {
  std::array<Amount, 2> amounts;
  for_each_shared_site(profile, part, [&](const Site& site, const Amount& live) {
    amounts[site.kept_by_runtime ? 1 : 0] += live;
  });
  return amounts;
}

void remove_stand_ins_of(const Profile& profile, Process& process) {
  restack_sites(process, [&](StackId stack) {
    return profile.is_stand_in(stack) ? std::nullopt : std::optional(stack);
  });
}

}  // namespace

void add_stand_ins(Profile& profile) {
  if (profile.shared_holdings.empty()) return;
  constexpr std::array kLabels = {"[inherited by fork]", "[the runtime's, inherited by fork]"};
  // Massif's format tells frames apart by their addresses, and no code lies this low.
  constexpr std::uint64_t kFirstAddress = 16;
  for (std::size_t kind = 0; kind < kLabels.size(); ++kind) {
    if (profile.stand_in_stacks[kind] != StackId::empty) continue;
    const FrameId frame = profile.frames.add(
        {kFirstAddress + kind, ModuleId::none, {{profile.strings.intern(kLabels[kind])}}});
    profile.stand_in_stacks[kind] = profile.stacks.add({StackId::empty, frame});
  }
  for (Process& process : profile.processes) {
    if (!process.shared) continue;
    const std::array<Amount, 2> amounts = stand_in_amounts(profile, *process.shared);
    for (std::size_t kind = 0; kind < amounts.size(); ++kind) {
      if (amounts[kind] == Amount()) continue;
      const SiteId site =
          process.sites.add({.stack = profile.stand_in_stacks[kind], .kept_by_runtime = kind == 1});
      std::vector<Holding>& changes = process.timeline.front().changes;
      changes.reserve(changes.size() + 1);  // Doubling would add up over many children.
      changes.push_back({site, amounts[kind]});
    }
  }
}

void remove_stand_ins(Profile& profile) {
  for (Process& process : profile.processes) {
    if (process.shared && profile.stand_in_stacks[0] != StackId::empty)
      remove_stand_ins_of(profile, process);
  }
}

bool recount_stand_ins(const Profile& profile, Process& process) {
  if (!process.shared) return false;
  const std::array<Amount, 2> amounts = stand_in_amounts(profile, *process.shared);
  Amount lost;
  for (auto& [id, live] : process.timeline.front().changes) {
    const Site& site = process.sites[id];
    if (!profile.is_stand_in(site.stack)) continue;
    lost += live;
    lost -= live = amounts[site.kept_by_runtime ? 1 : 0];
  }
  for (Snapshot& snapshot : process.timeline) snapshot.shrink_to(snapshot.heap_bytes - lost.bytes);
  if (std::optional<Bounds>& bounds = process.peak_bounds) {
    bounds = {bounds->least - std::min(bounds->least, lost.bytes),
              bounds->most - std::min(bounds->most, lost.bytes)};
  }
  return lost != Amount();
}

void expand_shared_part(const Profile& profile, Process& process) {
  if (!process.shared) return;
  for_each_shared_site(profile, *process.shared, [&](const Site& site, const Amount& live) {
    process.timeline.front().changes.push_back({process.sites.add(site), live});
  });
  process.shared.reset();
  remove_stand_ins_of(profile, process);
}

ExpandedProcess::ExpandedProcess(const Profile& profile, const Process& process)
    : original_(process) {
  if (process.shared) expand_shared_part(profile, copy_.emplace(process));
}

}  // namespace cairn
