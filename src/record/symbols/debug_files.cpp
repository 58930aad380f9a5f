#include "record/symbols/debug_files.h"

#include <fmt/format.h>
#include <isa-l/crc.h>
#include <lzma.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "record/symbols/byte_reader.h"
#include "record/symbols/debug_index.h"
#include "record/symbols/debuginfod.h"
#include "record/symbols/section_data.h"

namespace cairn {
namespace {

constexpr std::size_t max_embedded_bytes = 256 << 20;

// Ids become parts of paths and URLs.
bool is_build_id(const std::string& text) {
  return text.size() > 2 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// .debug_sup, which DWARF 5 puts in both a file and its supplement (section 7.3.6).
struct SupplementLink {
  bool is_supplement = false;
  std::string name;
  std::string checksum;
};

SupplementLink supplement_link_of(const ElfFile& file) {
  SectionData section(file.dwarf_section("sup"));
  ByteReader reader(section.all(), 2);
  return {reader.byte() != 0, std::string(reader.c_string()),
          std::string(reader.take(reader.unsigned_leb()))};
}

std::string missing_shared_part(std::string_view name) {
  return fmt::format("{}, which dwz split from it, is missing or from another build", name);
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

void DebugFiles::forget_problems() {
  problem_.clear();
  server_problem_.clear();
}

std::unique_ptr<ElfFile> DebugFiles::open(const std::string& path) {
  if (auto file = ElfFile::open(path)) return file;
  if (::access(path.c_str(), R_OK) == 0) {
    problem_ = fmt::format("{} is not a 64-bit ELF file", path);
  } else if (errno != ENOENT && errno != ENOTDIR) {
    problem_ = fmt::format("{}: {}", path, std::strerror(errno));
  }
  return nullptr;
}

std::unique_ptr<ElfFile> DebugFiles::open_build(const std::string& path,
                                                const std::string& build_id) {
  auto file = open(path);
  if (!file || file->build_id() == build_id) return file;
  problem_ = fmt::format("{} is damaged, or from another build", path);
  return nullptr;
}

std::unique_ptr<ElfFile> DebugFiles::by_build_id(const std::string& build_id) {
  if (!is_build_id(build_id)) return nullptr;
  for (const std::string& folder : options_.debug_folders) {
    const std::string path =
        fmt::format("{}/.build-id/{}/{}.debug", folder, build_id.substr(0, 2), build_id.substr(2));
    if (auto file = open_build(path, build_id)) return file;
  }
  return options_.debug_index ? options_.debug_index->debug_file_of(build_id) : nullptr;
}

std::unique_ptr<ElfFile> DebugFiles::by_debuglink(const ElfFile& file) {
  const ElfFile::Section* link = file.section(".gnu_debuglink");
  if (link == nullptr || file.path().empty()) return nullptr;
  ByteReader reader(link->bytes);
  const std::string_view name = reader.c_string();
  reader.take(3 - name.size() % 4);
  const std::uint64_t crc = reader.number(4);
  if (reader.failed()) {
    problem_ = "its section .gnu_debuglink is damaged";
    return nullptr;
  }

  const std::filesystem::path home = real_folder_of(file);
  std::vector<std::filesystem::path> places = {home, home / ".debug"};
  std::error_code ignored;
  std::filesystem::path in_root =
      home.lexically_relative(std::filesystem::canonical(options_.sysroot, ignored));
  if (in_root.empty() || *in_root.begin() == "..") in_root = home.relative_path();
  for (const std::string& folder : options_.debug_folders) {
    places.push_back(folder / in_root);
  }
  for (const std::filesystem::path& place : places) {
    auto candidate = open(place / name);
    if (!candidate || candidate->is_same_file(file)) continue;
    // Ids save reading the whole file, and survive dwz and compression, which the CRC does not.
    const bool have_ids = !file.build_id().empty() && !candidate->build_id().empty();
    if (have_ids ? candidate->build_id() == file.build_id() : crc_of(*candidate) == crc) {
      return candidate;
    }
    problem_ = fmt::format("{} is damaged, or from another build", candidate->path());
  }
  return nullptr;
}

std::unique_ptr<ElfFile> DebugFiles::from_server(const std::string& build_id, BuildPart part) {
  if (!options_.debuginfod || !is_build_id(build_id)) return nullptr;
  try {
    const std::string path = fetch_from_debuginfod(build_id, part);
    return path.empty() ? nullptr : open_build(path, build_id);
  } catch (const Error& error) {
    server_problem_ = error.what();
    return nullptr;
  }
}

std::unique_ptr<ElfFile> DebugFiles::shared_part_of(const ElfFile& file) {
  if (const auto* link = file.section(".gnu_debugaltlink")) return by_altlink(file, link->bytes);
  return file.dwarf_section("sup") != nullptr ? by_supplement_link(file) : nullptr;
}

std::unique_ptr<ElfFile> DebugFiles::by_altlink(const ElfFile& file, std::string_view link) {
  ByteReader reader(link);
  const std::string_view name = reader.c_string();
  const std::string build_id = hex_of(reader.rest());
  const std::string earlier_problem = std::exchange(problem_, missing_shared_part(name));
  if (!is_build_id(build_id)) return nullptr;
  auto shared = open_build(real_folder_of(file) / name, build_id);
  if (!shared) shared = by_build_id(build_id);
  if (!shared) shared = from_server(build_id);
  if (shared) problem_ = earlier_problem;
  return shared;
}

std::unique_ptr<ElfFile> DebugFiles::by_supplement_link(const ElfFile& file) {
  const SupplementLink link = supplement_link_of(file);
  if (auto shared = ElfFile::open(real_folder_of(file) / link.name)) {
    const SupplementLink back = supplement_link_of(*shared);
    if (back.is_supplement && back.checksum == link.checksum) return shared;
  }
  problem_ = missing_shared_part(link.name);
  return nullptr;
}

std::unique_ptr<ElfFile> DebugFiles::embedded_in(const ElfFile& file) {
  const ElfFile::Section* packed = file.section(".gnu_debugdata");
  if (packed == nullptr) return nullptr;
  auto embedded = ElfFile::from_image(unpack_xz(packed->bytes));
  if (!embedded) problem_ = "its section .gnu_debugdata is damaged, or holds over 256 MiB";
  return embedded;
}

}  // namespace cairn
