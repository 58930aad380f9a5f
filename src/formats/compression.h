#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cairn {

// The most that is read from a file, and the most that it may unpack to.
inline constexpr std::uint64_t kMaxContentBytes = std::uint64_t{1} << 30;

// Throws if `bytes` is past that limit.
void check_content_size(std::uint64_t bytes);

bool looks_like_gzip(std::string_view content);
bool looks_like_zstd(std::string_view content);

// These throw if the data is cut short, is damaged, or unpacks to more than the limit.
std::string gunzip(std::string_view packed);
std::string unzstd(std::string_view packed);

std::string gzip(std::string_view content);
std::string zstd(std::string_view content);

}  // namespace cairn
