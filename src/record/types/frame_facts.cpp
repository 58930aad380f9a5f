#include "record/types/frame_facts.h"

#include <dwarf.h>

#include "analysis/code_place.h"
#include "base/name_list.h"
#include "record/symbols/demangler.h"
#include "record/symbols/dwarf_entries.h"
#include "record/types/code/vtables.h"
#include "record/types/names/spelling.h"

namespace cairn::types {
namespace {

// sub $N, %rsp
bool only_makes_room(std::string_view prologue) {
  return starts_with_any(prologue, {"\x48\x83\xec", "\x48\x81\xec"});
}

// rustc does not say so. But only unoptimized code makes calls without saving a register first, or
// keeps every parameter in one place.
bool is_optimized(Dwarf_Die function, const Image& image) {
  Dwarf_Addr start = 0;
  if (dwarf_lowpc(&function, &start) == 0 && only_makes_room(image.bytes_at(start))) return false;
  bool has_fixed = false;
  bool has_moving = false;
  for_each_child(function, [&](Dwarf_Die& child) {
    Dwarf_Attribute location;
    if (dwarf_tag(&child) != DW_TAG_formal_parameter) return;
    const bool is_fixed =
        dwarf_whatform(dwarf_attr(&child, DW_AT_location, &location)) == DW_FORM_exprloc;
    (is_fixed ? has_fixed : has_moving) = true;
  });
  return has_moving || !has_fixed;
}

}  // namespace

bool is_c_runtime(const Module& module) {
  const Library library = library_at(module.path);
  return library == Library::libc || library == Library::loader;
}

std::uint64_t FrameFacts::address_in_file(FrameId id) const {
  const Frame& frame = profile_.frames[id];
  return frame.address - profile_.modules[frame.module].load_bias;
}

FrameFacts::ModuleFacts& FrameFacts::module_of(FrameId id) {
  const ModuleId module = profile_.frames[id].module;
  ModuleFacts& facts = modules_[index_of(module)];
  if (facts.names != nullptr || module == ModuleId::none ||
      is_c_runtime(profile_.modules[module])) {
    return facts;
  }
  facts.names = &symbolizer_.names_of(profile_.modules[module]);
  const ElfFile* const file = facts.names->file();
  if (const Processor* processor = file == nullptr ? nullptr : processor_of(file->machine())) {
    facts.tracker = std::make_unique<Tracker>(*facts.names, *processor);
  }
  return facts;
}

bool FrameFacts::is_rust(FrameId id) const {
  const std::vector<Location>& locations = profile_.frames[id].locations;
  return !locations.empty() &&
         (profile_.strings[locations.front().file].ends_with(".rs") ||
          starts_with_any(profile_.strings[locations.front().function],
                          {"<alloc::", "alloc::raw_vec::", "__rust", "__rdl_"}));
}

const std::vector<Call>& FrameFacts::calls_of(FrameId id) {
  const auto [entry, is_new] = calls_.try_emplace(id);
  std::vector<Call>& calls = entry->second;
  if (!is_new) return calls;
  const std::vector<Location>& locations = profile_.frames[id].locations;
  if (locations.empty()) return calls = {{}};

  ModuleNames* names = module_of(id).names;
  const std::uint64_t address = address_in_file(id);
  bool may_be_folded = names != nullptr && names->is_folded(address);
  std::vector<Dwarf_Die> chain;
  if (is_rust(id) && module_of(id).tracker && names->dwarf() != nullptr) {
    chain = names->dwarf()->chain_at(address);
    may_be_folded = may_be_folded ||
                    (!chain.empty() && is_optimized(chain.back(), module_of(id).tracker->image()));
  }
  for (std::size_t index = 0; index < locations.size(); ++index) {
    calls.push_back({profile_.strings[locations[index].function],
                     index < chain.size() ? names->dwarf()->names().own_name(chain[index]) : "",
                     index + 1 < locations.size(), locations[index].line != 0, may_be_folded});
  }
  return calls;
}

const std::string& FrameFacts::callee_of(FrameId id) {
  ModuleFacts& module = module_of(id);
  const Image::Target target = module.tracker
                                   ? module.tracker->image().called_before(address_in_file(id) + 1)
                                   : Image::Target{};
  const auto [entry, is_new] = module.callees.try_emplace({target.address, target.symbol.data()});
  if (is_new && !target.symbol.empty()) {
    entry->second = demangle(target.symbol);
  } else if (is_new && target.address != 0 && !module.names->symbols().is_folded(target.address)) {
    entry->second = module.names->symbols().function_at(target.address);
  }
  return entry->second;
}

const PointerUses* FrameFacts::uses_of(FrameId id) {
  Tracker* tracker = module_of(id).tracker.get();
  return tracker == nullptr ? nullptr : &tracker->after_call(address_in_file(id) + 1);
}

const BuiltClass& FrameFacts::class_built_at(FrameId id) {
  ModuleFacts& module = module_of(id);
  const std::uint64_t vtable = uses_of(id)->vtable;
  const auto [entry, is_new] = module.classes.try_emplace(vtable);
  if (is_new && vtable != 0) {
    Image& image = module.tracker->image();
    entry->second = {spell(class_name(image, vtable)), class_size(image, vtable)};
  }
  return entry->second;
}

}  // namespace cairn::types
