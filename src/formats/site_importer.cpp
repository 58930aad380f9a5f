#include "formats/site_importer.h"

#include "base/error.h"
#include "formats/consistency.h"
#include "formats/massif/text_limits.h"

namespace cairn {
namespace {

void add_imported(std::uint64_t& sum, std::uint64_t added) {
  if (added > kLargestSize || (sum += added) > kLargestSize) {
    throw Error("is damaged: an amount is too large to be real");
  }
}

void add_imported(Amount& sum, const Amount& added) {
  add_imported(sum.bytes, added.bytes);
  add_imported(sum.blocks, added.blocks);
}

}  // namespace

void check_entry_count(std::size_t entries) {
  if (entries > kMostImportedEntries) {
    throw Error("has more than the limit of {} million entries", kMostImportedEntries / 1'000'000);
  }
}

SiteImporter::SiteImporter(Profile& profile, std::span<const Moment> moments)
    : profile_(profile),
      process_(profile.processes.emplace_back()),
      stacks_(profile.stacks),
      held_(moments.size()) {
  for (const Moment& time : moments) {
    process_.timeline.push_back({.time = time, .has_breakdown = true});
  }
}

void SiteImporter::add(std::span<const FrameId> innermost_first, StringId type,
                       const Amount& allocated, std::span<const Amount> held) {
  std::size_t depth = 0;
  for (const FrameId frame : innermost_first) {
    depth += std::max<std::size_t>(profile_.frames[frame].locations.size(), 1);
  }
  if (depth > kDeepestTree) {
    throw Error("has a stack that is deeper than the limit of {} frames", kDeepestTree);
  }
  if ((frames_ += depth) > kMostStackFrames) {
    throw Error("has more than the limit of {} million frames in its stacks",
                kMostStackFrames / 1'000'000);
  }
  const Site site{.stack = stacks_.intern(innermost_first), .type = type};
  const auto [entry, is_new] =
      sites_.try_emplace(site.key(), static_cast<SiteId>(process_.sites.size()));
  if (is_new) process_.sites.add(site);
  add_imported(process_.sites[entry->second].allocated, allocated);
  for (std::size_t moment = 0; moment < held_.size(); ++moment) {
    held_[moment].resize(process_.sites.size());
    add_imported(held_[moment][entry->second], held[moment]);
    add_imported(process_.timeline[moment].heap_bytes, held[moment].bytes);
  }
}

void SiteImporter::finish() {
  for (std::size_t moment = 0; moment < held_.size(); ++moment) {
    for (const SiteId site : held_[moment].ids()) {
      const Amount before = moment == 0 ? Amount() : held_[moment - 1][site];
      if (held_[moment][site] == before) continue;
      process_.timeline[moment].changes.push_back({site, held_[moment][site]});
    }
  }
  process_.peak = 0;
  check_consistency(profile_);
  set_usual_language(profile_);
}

}  // namespace cairn
