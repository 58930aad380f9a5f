#include "formats/cairn/container.h"

#include <zlib.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/error.h"
#include "formats/compression.h"

namespace cairn::container {
namespace {

constexpr std::string_view kMagic = "\211CAIRN\r\n";
constexpr std::uint32_t kVersion = 1;

// The same in every version, so that damage is never taken for a newer one.
struct Header {
  std::array<char, kMagic.size()> magic;
  std::uint32_t version;
  std::uint32_t checksum;
  std::uint64_t body_bytes;
};
static_assert(sizeof(Header) == 24 && std::endian::native == std::endian::little);

std::uint32_t checksum_of(std::uint32_t version, std::string_view body) {
  const uLong start = crc32_z(0, reinterpret_cast<const Bytef*>(&version), sizeof version);
  return static_cast<std::uint32_t>(
      crc32_z(start, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

}  // namespace

bool has_magic(std::string_view file) {
  // Without the line end, which a transfer as text would have changed.
  return !file.empty() && kMagic.starts_with(file.substr(0, kMagic.find('\r')));
}

std::string wrap(std::string_view message) {
  const std::string body = zstd(message);
  Header header{{}, kVersion, checksum_of(kVersion, body), body.size()};
  kMagic.copy(header.magic.data(), kMagic.size());
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + body;
}

std::string unwrap(std::string_view file) {
  if (!has_magic(file)) throw Error("is not a .cairn file");
  if (file.size() < sizeof(Header)) throw Error("is cut short: it ends within its header");
  if (!file.starts_with(kMagic)) throw Error("is damaged: was it copied as text, not as binary?");
  Header header{};
  std::memcpy(&header, file.data(), sizeof header);
  const std::string_view body = file.substr(sizeof header);
  const bool checksum_matches = header.checksum == checksum_of(header.version, body);
  if (!checksum_matches && body.size() < header.body_bytes) {
    throw Error("is cut short: its last {} bytes are missing", header.body_bytes - body.size());
  }
  if (!checksum_matches || body.size() != header.body_bytes || header.version == 0) {
    throw Error("is damaged: its content does not match its checksum");
  }
  if (header.version > kVersion) {
    throw Error("is from a newer version of cairn (format {}; this one reads {}): upgrade cairn",
                header.version, kVersion);
  }
  return unzstd(body);
}

}  // namespace cairn::container
