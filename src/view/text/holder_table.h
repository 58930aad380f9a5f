#pragma once

#include <cstddef>

#include "analysis/holders.h"
#include "view/text/screen.h"

namespace cairn {

// "Order[] 80%, unknown 15%", with as many as fit. Empty if next to nothing has a known type.
std::string list_types(const Profile& profile, const std::vector<TypeShare>& types,
                       std::uint64_t whole, std::size_t room);

// As many holders as fit in so many lines, and a row for the rest.
void show_holders(const Profile& profile, const Holders& holders, std::uint64_t heap_bytes,
                  std::size_t lines, Screen& screen);

}  // namespace cairn
