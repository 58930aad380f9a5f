#include "analysis/resident_advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/quantity_text.h"

namespace cairn {

Arena all_arenas_of(const Scan& scan) {
  Arena all;
  for (const Arena& arena : scan.arenas) {
    all = {all.live_bytes + arena.live_bytes, all.resident_bytes + arena.resident_bytes,
           all.free_bytes + arena.free_bytes, all.trimmable_bytes + arena.trimmable_bytes};
  }
  return all;
}

ResidentAdvice advise_on_resident(const Profile& profile, const Scan& scan,
                                  const std::vector<ScannedLine>& lines) {
  using Kind = ResidentAdvice::Kind;
  if (scan.pages < Scan::Pages::pinned) {
    return {Kind::none, "To see what pins pages, record the whole run with cairn run --scan."};
  }
  const Arena all = all_arenas_of(scan);
  const auto pinner = std::ranges::max_element(lines, {}, wasted_bytes_of);
  const std::uint64_t pinned = pinner == lines.end() ? 0 : wasted_bytes_of(*pinner);
  // An arena cannot lend its free memory to another's threads.
  const std::uint64_t stranded =
      scan.arenas.size() < 4
          ? 0
          : all.free_bytes - std::ranges::max(scan.arenas, {}, &Arena::free_bytes).free_bytes;
  const std::uint64_t worthwhile =
      std::max<std::uint64_t>(1 << 20, total_of(scan).resident_bytes / 10);
  if (std::max({pinned, stranded, all.trimmable_bytes}) < worthwhile) {
    return {Kind::none, scan.pages == Scan::Pages::trimmable
                            ? "Little is free but resident, so only holding less would help."
                            : "No line pins much beyond its own blocks."};
  }
  if (stranded > 2 * std::max(pinned, all.trimmable_bytes)) {
    return {
        Kind::fewer_arenas,
        fmt::format(
            "Use fewer arenas, as with MALLOC_ARENA_MAX=2: {} are free in {} that cannot share it.",
            format_bytes(all.free_bytes), format_count(scan.arenas.size(), "arena"))};
  }
  if (all.trimmable_bytes >= pinned) {
    return {Kind::trim,
            fmt::format("Call malloc_trim(0) after freeing much: here it would give back {}.",
                        format_bytes(all.trimmable_bytes))};
  }
  return {Kind::pool,
          fmt::format("Give the blocks of {} a pool of their own: {} of them pin {}.",
                      brief_name_of(profile, pinner->place), format_bytes(pinner->live.bytes),
                      format_bytes(pinner->pinned_bytes))};
}

}  // namespace cairn
