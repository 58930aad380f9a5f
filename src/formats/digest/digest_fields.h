#pragma once

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "profile/process.h"

namespace cairn::digest {

using Json = nlohmann::ordered_json;

inline constexpr const char* kVersionField = "cairn_digest";
// Version 1 has one process, and no callers.
inline constexpr int kVersion = 2;
inline constexpr std::size_t kLargestDigestBytes = std::size_t{16} << 20;
inline constexpr std::array kJavaMethods = {"unknown", "forced_collections", "own_collections",
                                            "refused_collections"};

// Each is [bytes, blocks], in the totals and in every site.
enum Column : std::uint8_t { peak, at_exit, allocated };
inline constexpr std::array kColumns = {"peak", "exit", "allocated"};
using Amounts = std::array<Amount, kColumns.size()>;

inline bool is_nothing(const Amounts& amounts) {
  return std::ranges::all_of(amounts, [](const Amount& amount) { return amount == Amount(); });
}

}  // namespace cairn::digest
