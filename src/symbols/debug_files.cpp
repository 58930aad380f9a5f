#include "symbols/debug_files.h"

#include <fmt/format.h>
#include <isa-l/crc.h>
#include <lzma.h>

#include <filesystem>

#include "symbols/byte_reader.h"
#include "symbols/debuginfod.h"

namespace cairn {
namespace {

constexpr std::size_t max_embedded_bytes = 256 << 20;

// Ids become parts of paths and URLs.
bool is_build_id(const std::string& text) {
  return text.size() > 2 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::unique_ptr<ElfFile> open_build(const std::string& path, const std::string& build_id) {
  auto file = ElfFile::open(path);
  return file && file->build_id() == build_id ? std::move(file) : nullptr;
}

std::uint32_t crc_of(const ElfFile& file) {
  return crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(file.image().data()),
                         file.image().size());
}

std::filesystem::path real_folder_of(const ElfFile& file) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(file.path(), error);
  return (error ? std::filesystem::path(file.path()) : real).parent_path();
}

std::string unpack_xz(std::string_view packed) {
  for (std::size_t capacity = packed.size() * 8; capacity <= max_embedded_bytes; capacity *= 4) {
    std::string image(capacity, '\0');
    std::uint64_t memory_limit = max_embedded_bytes;
    std::size_t read = 0;
    std::size_t written = 0;
    const lzma_ret status = lzma_stream_buffer_decode(
        &memory_limit, 0, nullptr, reinterpret_cast<const std::uint8_t*>(packed.data()), &read,
        packed.size(), reinterpret_cast<std::uint8_t*>(image.data()), &written, capacity);
    if (status == LZMA_OK) return image.substr(0, written);
    if (status != LZMA_BUF_ERROR) break;
  }
  return {};
}

}  // namespace

std::unique_ptr<ElfFile> DebugFiles::by_build_id(const std::string& build_id) const {
  if (!is_build_id(build_id)) return nullptr;
  for (const std::string& folder : folders_) {
    const std::string path =
        fmt::format("{}/.build-id/{}/{}.debug", folder, build_id.substr(0, 2), build_id.substr(2));
    if (auto file = open_build(path, build_id)) return file;
  }
  return nullptr;
}

std::unique_ptr<ElfFile> DebugFiles::by_debuglink(const ElfFile& file) const {
  const ElfFile::Section* link = file.section(".gnu_debuglink");
  if (link == nullptr || file.path().empty()) return nullptr;
  ByteReader reader(link->bytes);
  const std::string_view name = reader.c_string();
  reader.take(3 - name.size() % 4);
  const std::uint64_t crc = reader.number(4);
  if (reader.failed()) return nullptr;

  const std::filesystem::path home = real_folder_of(file);
  std::vector<std::filesystem::path> places = {home, home / ".debug"};
  for (const std::string& folder : folders_) places.push_back(folder / home.relative_path());
  for (const std::filesystem::path& place : places) {
    auto candidate = ElfFile::open(place / name);
    if (!candidate || candidate->is_same_file(file)) continue;
    // Ids save reading the whole file, and survive dwz and compression, which the CRC does not.
    const bool have_ids = !file.build_id().empty() && !candidate->build_id().empty();
    if (have_ids ? candidate->build_id() == file.build_id() : crc_of(*candidate) == crc) {
      return candidate;
    }
  }
  return nullptr;
}

std::unique_ptr<ElfFile> DebugFiles::from_server(const std::string& build_id) {
  if (!is_build_id(build_id)) return nullptr;
  const std::string path = fetch_from_debuginfod(build_id);
  return path.empty() ? nullptr : open_build(path, build_id);
}

std::unique_ptr<ElfFile> DebugFiles::shared_part_of(const ElfFile& file) const {
  const ElfFile::Section* link = file.section(".gnu_debugaltlink");
  if (link == nullptr) return nullptr;
  ByteReader reader(link->bytes);
  const std::string_view name = reader.c_string();
  const std::string build_id = hex_of(reader.rest());
  if (!is_build_id(build_id)) return nullptr;
  if (auto shared = open_build(real_folder_of(file) / name, build_id)) return shared;
  if (auto shared = by_build_id(build_id)) return shared;
  return from_server(build_id);
}

std::unique_ptr<ElfFile> DebugFiles::embedded_in(const ElfFile& file) {
  const ElfFile::Section* packed = file.section(".gnu_debugdata");
  return packed != nullptr ? ElfFile::from_image(unpack_xz(packed->bytes)) : nullptr;
}

}  // namespace cairn
