#pragma once

#include <cstddef>
#include <span>

#include "analysis/growth.h"
#include "analysis/sampling_error.h"
#include "view/text/screen.h"

namespace cairn {

// "Order[] 80%, Item 15%", with as many known types as fit. Empty if next to nothing has a known
// type.
std::string list_types(const Profile& profile, const std::vector<TypeShare>& types,
                       std::uint64_t whole, std::size_t room);

// "leak (cache.c:12) grew steadily, by 1.20 MiB/s, to 36.0 MiB", a line for each.
void show_steady_growth(const Profile& profile, std::span<const SteadyGrowth> growing,
                        Screen& screen);

// As many holders as fit in so many lines, and a row for the rest. kEveryHolder shows them all.
inline constexpr std::size_t kEveryHolder = SIZE_MAX;
void show_holders(const Profile& profile, const Holders& holders, std::uint64_t heap_bytes,
                  const Turnover& turnover, std::size_t lines, Screen& screen);

}  // namespace cairn
