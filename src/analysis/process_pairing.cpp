#include "analysis/process_pairing.h"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/diff/call_chains.h"
#include "analysis/processes.h"

namespace cairn {
namespace {

struct ProcessFacts {
  std::size_t position = 0;  // In its side's list.
  std::uint64_t measure = 0;
  NameKey program = 0;
  NameKey busiest_function = 0;
  bool is_paired = false;
};

NameKey busiest_function_of(const Process& process, const CallChains& chains) {
  std::map<NameKey, std::uint64_t> bytes;
  for (const Site& site : process.sites) {
    const NameKey function = chains.keys(chains.blamed(site.stack)).function;
    if (function != 0) bytes[function] += site.allocated.bytes;
  }
  const auto busiest =
      std::ranges::max_element(bytes, {}, [](const auto& entry) { return entry.second; });
  return busiest == bytes.end() ? 0 : busiest->first;
}

// The largest first.
std::vector<ProcessFacts> facts_of_processes(const Profile& profile,
                                             const std::vector<MeasuredProcess>& processes) {
  const CallChains chains(profile, profile.processes.front());
  std::vector<ProcessFacts> facts;
  for (const auto& [index, measure] : processes) {
    const Process& process = profile.processes[index];
    facts.push_back({facts.size(), measure, key_of_name(program_name_of(process)),
                     busiest_function_of(process, chains)});
  }
  std::ranges::stable_sort(facts, std::greater(), &ProcessFacts::measure);
  return facts;
}

struct PairingRound {
  NameKey (*key_of)(const ProcessFacts&);
  bool needs_equal_numbers = false;  // Else it is unclear which of them came or went.
};

NameKey key_of_job(const ProcessFacts& facts) {
  return combine_keys(facts.program, facts.busiest_function);
}
NameKey key_of_program(const ProcessFacts& facts) { return facts.program; }
NameKey key_of_size(const ProcessFacts& facts) {
  return combine_keys(facts.program, facts.measure);
}

constexpr std::array<PairingRound, 6> kPairingRounds = {{
    {key_of_job, true},
    {key_of_program, true},
    {key_of_size},
    {key_of_job},
    {key_of_program},
    {[](const ProcessFacts&) { return NameKey{0}; }},
}};

}  // namespace

std::vector<std::optional<std::size_t>> pair_processes(const Profile& old_profile,
                                                       const std::vector<MeasuredProcess>& before,
                                                       const Profile& new_profile,
                                                       const std::vector<MeasuredProcess>& after) {
  if (before.size() == 1 && after.size() == 1) return {before.front().index};
  std::array sides = {facts_of_processes(old_profile, before),
                      facts_of_processes(new_profile, after)};
  std::vector<std::optional<std::size_t>> partners(after.size());
  for (const auto& [key_of, needs_equal_numbers] : kPairingRounds) {
    std::map<NameKey, std::array<std::vector<ProcessFacts*>, 2>> alike;
    for (std::size_t side = 0; side < 2; ++side) {
      for (ProcessFacts& facts : sides[side]) {
        if (!facts.is_paired) alike[key_of(facts)][side].push_back(&facts);
      }
    }
    for (const auto& [key, group] : alike) {
      const auto& [old_ones, new_ones] = group;
      if (needs_equal_numbers && old_ones.size() != new_ones.size()) continue;
      for (std::size_t rank = 0; rank < std::min(old_ones.size(), new_ones.size()); ++rank) {
        partners[new_ones[rank]->position] = before[old_ones[rank]->position].index;
        old_ones[rank]->is_paired = new_ones[rank]->is_paired = true;
      }
    }
  }
  return partners;
}

}  // namespace cairn
