#include "record/trace/loaded_objects.h"

#include <algorithm>
#include <cstring>

namespace cairn {
namespace {

// The process may have written anything into its tables.
constexpr std::size_t kMostTableRows = 1000;

}  // namespace

std::optional<RemoteObject> RemoteObject::at(const RemoteProcess& process,
                                             const RemoteMapping& first) {
  const auto header = process.try_read<Elf64_Ehdr>(first.begin);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
  RemoteObject object(process);
  object.path_ = first.path;
  std::vector<Elf64_Phdr>& segments = object.segments_;
  segments.resize(std::min<std::size_t>(header->e_phnum, kMostTableRows));
  process.read_some(first.begin + header->e_phoff, std::as_writable_bytes(std::span(segments)));
  const auto lowest = std::ranges::find(segments, PT_LOAD, &Elf64_Phdr::p_type);
  const auto dynamic = std::ranges::find(segments, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (lowest == segments.end() || dynamic == segments.end()) return std::nullopt;
  object.load_bias_ = first.begin - (lowest->p_vaddr - lowest->p_offset);
  object.range_ = {first.begin, first.end};
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD) object.range_.end = object.range_of(segment).end;
  }

  std::vector<Elf64_Dyn> entries(std::min(dynamic->p_memsz / sizeof(Elf64_Dyn), kMostTableRows));
  process.read_some(object.range_of(*dynamic).begin, std::as_writable_bytes(std::span(entries)));
  for (const Elf64_Dyn& entry : entries) {
    // The loader relocates these, unless the section is read-only.
    const std::uint64_t value = entry.d_un.d_ptr;
    const std::uint64_t address = object.range_.contains(value) ? value : value + object.load_bias_;
    if (entry.d_tag == DT_SYMTAB) object.symbols_ = address;
    if (entry.d_tag == DT_STRTAB) object.names_ = address;
    if (entry.d_tag == DT_GNU_HASH) object.gnu_hash_ = address;
    if (entry.d_tag == DT_HASH) object.sysv_hash_ = address;
  }
  return object;
}

// The symbols in the name's chain of the hash table.
std::vector<std::uint32_t> RemoteObject::candidates_for(std::string_view name) const {
  const std::uint64_t table = gnu_hash_ != 0 ? gnu_hash_ : sysv_hash_;
  const auto word = [&](std::uint64_t index) {
    return process_->try_read<std::uint32_t>(table + 4 * index).value_or(0);
  };
  const std::uint64_t buckets = word(0);
  std::vector<std::uint32_t> found;
  if (buckets == 0) return found;
  std::uint32_t hash = gnu_hash_ != 0 ? 5381 : 0;
  for (const unsigned char letter : name) {
    hash = hash * (gnu_hash_ != 0 ? 33 : 16) + letter;
    if (gnu_hash_ == 0) hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  const std::uint64_t first_bucket = gnu_hash_ != 0 ? 4 + 2 * std::uint64_t{word(2)} : 2;
  const std::uint64_t chains = first_bucket + buckets - (gnu_hash_ != 0 ? word(1) : 0);
  for (std::uint32_t index = word(first_bucket + hash % buckets);
       index != 0 && found.size() < kMostTableRows;) {
    found.push_back(index);
    const std::uint32_t link = word(chains + index);
    index = gnu_hash_ == 0 ? link : link % 2 == 0 ? index + 1 : 0;
  }
  return found;
}

RemoteRange RemoteObject::find(std::string_view name) const {
  for (const std::uint32_t index : candidates_for(name)) {
    const auto symbol = process_->try_read<Elf64_Sym>(symbols_ + index * sizeof(Elf64_Sym));
    if (symbol && symbol->st_shndx != SHN_UNDEF &&
        process_->read_text(names_ + symbol->st_name, name.size() + 1) == name) {
      return {load_bias_ + symbol->st_value, load_bias_ + symbol->st_value + symbol->st_size};
    }
  }
  return {};
}

std::vector<RemoteObject> loaded_objects_of(const RemoteProcess& process,
                                            const RemoteMappings& mappings) {
  std::vector<RemoteObject> objects;
  for (auto mapping = mappings.begin(); mapping != mappings.end(); ++mapping) {
    // A file that is merely mapped has no code, and a device is never read.
    const bool has_code =
        std::any_of(mapping, mapping + std::min<std::ptrdiff_t>(3, mappings.end() - mapping),
                    [&](const RemoteMapping& part) {
                      return part.path == mapping->path && part.is_executable();
                    });
    // The kernel leaves the gap between the loader's segments free, so other objects may lie in it.
    const bool is_later_part = !objects.empty() && objects.back().path() == mapping->path &&
                               objects.back().range().contains(mapping->begin);
    if (!has_code || !mapping->path.starts_with('/') || mapping->permissions.ends_with('s') ||
        is_later_part) {
      continue;
    }
    if (auto object = RemoteObject::at(process, *mapping)) objects.push_back(std::move(*object));
  }
  return objects;
}

}  // namespace cairn
