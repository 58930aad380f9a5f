#include "guest/native/unwind/file_rules.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>
#include <utility>

#include "guest/base/loaded_object.h"
#include "guest/native/unwind/eh_frame.h"
#include "guest/native/unwind/find_rule.h"

namespace cairn::guest {
namespace {

bool has_frame_pointer(const ObjectFile& file, const link_map& map, std::uint64_t offset) {
  const ElfW(Shdr)* table = file.section_of_type(SHT_SYMTAB);
  if (table == nullptr) table = file.section_of_type(SHT_DYNSYM);
  if (table == nullptr) return false;
  for (const ElfW(Sym) & symbol : file.rows<ElfW(Sym)>(*table)) {
    const std::uint64_t into = offset - symbol.st_value;
    if (into >= symbol.st_size || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    const std::uintptr_t start = map.l_addr + symbol.st_value;
    return LoadedObject::containing(start) == &map &&
           cpu::sets_up_frame_pointer({reinterpret_cast<const char*>(start), into});
  }
  return false;
}

Rule rule_in(const ObjectFile& file, const link_map& map, std::uintptr_t address) {
  const std::uint64_t offset = address - map.l_addr;
  const ElfW(Shdr)* section = file.section_named(".debug_frame");
  if (section != nullptr && (section->sh_flags & SHF_COMPRESSED) == 0) {
    const auto description = find_in_debug_frame(file.rows<std::uint8_t>(*section), offset);
    if (Row row; description && run_to_row(*description, offset, row)) {
      // The full unwinder, which a complex rule would call for, reads only .eh_frame.
      if (const Rule rule = rule_of(row); rule.kind() != Rule::complex) return rule;
    }
  }
  return has_frame_pointer(file, map, offset) ? Rule(Rule::from_fp, 2, 2) : Rule(Rule::unknown);
}

}  // namespace

void FileRules::release() {
  forget();
  if (file_ != nullptr) std::destroy_at(std::exchange(file_, nullptr));
}

Rule FileRules::find(const link_map& map, std::uintptr_t address) {
  if (!mutex_.try_lock()) return rule_in(ObjectFile(map), map, address);
  if (map_.exchange(&map) != &map) {
    alignas(ObjectFile) static constinit std::array<char, sizeof(ObjectFile)> room{};
    if (file_ != nullptr) std::destroy_at(file_);
    file_ = new (room.data()) ObjectFile(map);
  }
  const Rule rule = rule_in(*file_, map, address);
  mutex_.unlock();
  return rule;
}

}  // namespace cairn::guest
