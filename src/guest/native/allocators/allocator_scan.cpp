#include "guest/native/allocators/allocator_scan.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "guest/base/initial_stack.h"
#include "guest/native/allocators/unseen.h"

namespace cairn::guest {
namespace {

// A symbol table this small is read in well under a millisecond.
constexpr std::size_t kFewSymbols = 20'000;
// Any allocator of note has more static functions and variables than this.
constexpr std::size_t kFewestLocalSymbols = 200;

// Every well-known allocator uses thread-local storage and gives pages back to the kernel. Few
// other objects do both, so only those need their symbol tables read.
bool may_hold_allocator(const LoadedObject& object) {
  return object.imports("madvise") &&
         std::ranges::count(object.segments(), PT_TLS, &ElfW(Phdr)::p_type) != 0;
}

// An object that imports a function has none of that name itself.
bool imports_its_allocator(const LoadedObject& object, const ObjectFile& file) {
  const bool is_c = file.section_named(".gcc_except_table") == nullptr;
  return object.imports("malloc") && (is_c || object.imports("_Znwm"));
}

bool has_allocators_messages(std::span<const char> text) {
  constexpr std::size_t kMostSearched = 8 << 20;
  // Archives are linked last, so their text is near the end.
  text = text.last(std::min(text.size(), kMostSearched));
  const auto has = [&](std::string_view message) {
    return memmem(text.data(), text.size(), message.data(), message.size()) != nullptr;
  };
  return has("<jemalloc>: Error in ") || has("mimalloc: warning: ") ||
         has("TCMALLOC_TRANSFER_NUM_OBJ") || has("MmapAligned() failed");
}

bool has_allocators_messages(const link_map& map, const ObjectFile& file) {
  if (const ElfW(Shdr)* section = file.section_named(".rodata")) {
    return has_allocators_messages(file.rows<char>(*section));
  }
  return std::ranges::any_of(LoadedObject(map).segments(), [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_W)) == PF_R &&
           has_allocators_messages(
               {reinterpret_cast<const char*>(map.l_addr + segment.p_vaddr), segment.p_filesz});
  });
}

// CPython carries a mimalloc, but uses it only on request or when it is built without the GIL.
bool is_python_with_idle_mimalloc(const LoadedObject& object) {
  if (object.find("Py_Initialize") == nullptr) return false;
  const char* choice = find_variable(initial_environment(), "PYTHONMALLOC");
  return object.find("_Py_DecRefShared") == nullptr &&
         (choice == nullptr || !std::string_view(choice).starts_with("mimalloc"));
}

// Calls `visit(symbol, name)` for each function that a symbol table defines.
template <class Visit>
void for_each_function(const ObjectFile& file, const ElfW(Shdr) & table, const Visit& visit) {
  const std::span<const char> names = file.strings(table.sh_link);
  for (const ElfW(Sym) & symbol : file.rows<ElfW(Sym)>(table)) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
        symbol.st_name < names.size()) {
      // The last name may be too short for parse_function_name, which then gets a copy.
      std::array<char, 4> padded{};
      const std::span<const char> name = names.subspan(symbol.st_name);
      if (name.size() < padded.size()) std::ranges::copy(name, padded.begin());
      visit(symbol, name.size() < padded.size() ? padded.data() : name.data());
    }
  }
}

}  // namespace

bool shares_address(const link_map& map, const ObjectFile& file, std::uintptr_t function) {
  const ElfW(Shdr)* table = file.section_of_type(SHT_SYMTAB);
  if (table == nullptr) table = file.section_of_type(SHT_DYNSYM);
  if (table == nullptr) return false;
  bool is_shared = false;
  for_each_function(file, *table, [&](const ElfW(Sym) & symbol, const char* name) {
    if (map.l_addr + symbol.st_value != function) return;
    is_shared |= parse_function_name(name).signature == nullptr &&
                 !std::string_view(name).ends_with(".localalias");
  });
  return is_shared;
}

void AllocatorScan::take(const link_map& map, const ObjectFile& file) {
  const LoadedObject object(map);
  const bool is_libc = object.is_libc();
  count_ = 0;
  families_ = is_libc ? kStandard | kGlibc : kStandard;
  add_exported(map);

  const ElfW(Shdr)* table = is_libc ? nullptr : file.section_of_type(SHT_SYMTAB);
  if (table != nullptr) {
    if (table->sh_size <= kFewSymbols * sizeof(ElfW(Sym)) || may_hold_allocator(object) ||
        !imports_its_allocator(object, file)) {
      add_unexported(map, file, *table);
    }
  }
  if (file.segments().empty() && !is_libc && object.find("malloc") == nullptr &&
      !object.imports("malloc") && !object.imports("_Znwm")) {
    note_unseen(Unseen::unreadable_file);
  }
  // A table may be there and yet lack the local symbols, as after `strip --discard-all`.
  const bool is_stripped = table == nullptr || table->sh_info < kFewestLocalSymbols;
  if (is_stripped && !is_libc && !has_known_allocator() && object.find("malloc") == nullptr &&
      may_hold_allocator(object) && !is_python_with_idle_mimalloc(object) &&
      has_allocators_messages(map, file)) {
    note_unseen(Unseen::stripped);
  }
  drop_strangers_and_aliases();
}

void AllocatorScan::add(AddressRange code, FunctionName name, bool is_exported) {
  families_ |= name.proves();
  if (count_ == functions_.size()) return note_unseen(Unseen::no_memory);
  functions_[count_++] = {code, name, is_exported};
}

void AllocatorScan::add_exported(const link_map& map) {
  const LoadedObject object(map);
  const auto find = [&](const Prefix& prefix, std::string_view stem) {
    std::array<char, 96> name{};
    std::ranges::copy(stem, std::ranges::copy(prefix.text, name.begin()).out);
    return object.find(name.data());
  };
  for (const Prefix& prefix : allocator_prefixes()) {
    if (find(prefix, "free") == nullptr && find(prefix, "malloc") == nullptr &&
        find(prefix, "Malloc") == nullptr &&
        !(prefix.text.empty() && (find(prefix, "_Znwm") || find(prefix, "_Znam")))) {
      continue;
    }
    for (const Signature& signature : allocator_signatures()) {
      const FunctionName name{&prefix, &signature};
      const ElfW(Sym)* symbol = name.families() == 0 ? nullptr : find(prefix, signature.stem);
      if (symbol == nullptr) continue;
      // With no bytes, an indirect function is never patched, and so counts as one that cannot be.
      const bool is_code = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
      add({map.l_addr + symbol->st_value, is_code ? symbol->st_size : 0}, name, true);
    }
  }
}

void AllocatorScan::add_unexported(const link_map& map, const ObjectFile& file,
                                   const ElfW(Shdr) & table) {
  for_each_function(file, table, [&](const ElfW(Sym) & symbol, const char* text) {
    const FunctionName name = parse_function_name(text);
    if (name.signature != nullptr) add({map.l_addr + symbol.st_value, symbol.st_size}, name, false);
  });
}

void AllocatorScan::drop_strangers_and_aliases() {
  // A `free` with no `malloc` beside it is just a static function of some C file.
  const bool has_malloc = std::ranges::any_of(functions(), [](const AllocatorFunction& function) {
    const FunctionName& name = function.name;
    return name.prefix->text.empty() && (name.families() & kStandard) != 0 &&
           name.signature->effect == Effect::allocate;
  });
  const auto is_dropped = [&](const AllocatorFunction& function) {
    const FunctionName& name = function.name;
    const int portability = function.is_exported && has_known_allocator() ? kPortability : 0;
    if ((name.families() & (families_ | portability)) == 0) return true;
    if (name.prefix->text.empty() && !name.signature->is_operator() && !has_malloc &&
        (families_ & kGoogle) == 0) {
      return true;
    }
    // A known allocator's clones are called only by itself, so they need no hooks.
    if (name.is_clone && !has_known_allocator() && !name.signature->is_operator()) {
      note_unseen(Unseen::cloned_or_inlined);
    }
    return name.is_clone;
  };
  std::span<AllocatorFunction> all = functions();
  count_ -= all.end() - std::remove_if(all.begin(), all.end(), is_dropped);

  std::ranges::sort(functions(), {}, [](const AllocatorFunction& function) {
    return std::tuple(function.code.begin, function.name.prefix, function.name.signature,
                      !function.is_exported);
  });
  all = functions();
  for (AllocatorFunction& function : all) {
    const auto has_alias = [&](Effect effect) {
      return !function.name.signature->is_operator() &&
             std::ranges::any_of(all, [&](const AllocatorFunction& other) {
               return other.code.begin == function.code.begin &&
                      other.name.signature->effect == effect;
             });
    };
    function.is_also_delete = has_alias(Effect::operator_delete);
    function.is_also_new = has_alias(Effect::operator_new);
  }
  count_ -= all.end() - std::unique(all.begin(), all.end(), [](const auto& one, const auto& other) {
              return one.code.begin == other.code.begin;
            });
}

}  // namespace cairn::guest
