#include "guest/allocators/survey.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "guest/base/object_file.h"

namespace cairn::guest {
namespace {

// A symbol table this small is read in well under a millisecond.
constexpr std::size_t kFewSymbols = 20'000;

// Every allocator of note has thread caches and gives pages back. Few other objects do both.
bool may_hold_allocator(const LoadedObject& object) {
  return object.imports("madvise") &&
         std::ranges::count(object.segments(), PT_TLS, &ElfW(Phdr)::p_type) != 0;
}

bool imports_its_allocator(const LoadedObject& object, const ObjectFile& file) {
  const bool is_c = file.section_named(".gcc_except_table") == nullptr;
  return object.imports("_Znwm") || (is_c && object.imports("malloc"));
}

bool has_allocators_messages(const ObjectFile& file) {
  constexpr std::size_t kMostSearched = 8 << 20;
  const ElfW(Shdr)* section = file.section_named(".rodata");
  if (section == nullptr) return false;
  // Archives are linked last, so their text is near the end.
  std::span<const char> text = file.rows<char>(*section);
  text = text.last(std::min(text.size(), kMostSearched));
  const auto has = [&](std::string_view message) {
    return memmem(text.data(), text.size(), message.data(), message.size()) != nullptr;
  };
  return has("<jemalloc>: Error in ") || has("mimalloc: warning: ") ||
         has("TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD");
}

}  // namespace

void Survey::take(const link_map& map) {
  const LoadedObject object(map);
  const bool is_libc = object.is_libc();
  count_ = 0;
  families_ = is_libc ? kStandard | kGlibc : kStandard;
  has_nameless_ = false;
  add_exported(map);

  const bool is_likely = !is_libc && may_hold_allocator(object);
  if (is_likely || &map == _r_debug.r_map) {
    const ObjectFile file(map);
    if (const ElfW(Shdr)* table = file.section_of_type(SHT_SYMTAB)) {
      if (is_likely || table->sh_size <= kFewSymbols * sizeof(ElfW(Sym)) ||
          !imports_its_allocator(object, file)) {
        add_unexported(map, file, *table);
      }
    } else if (is_likely && !has_known_allocator() && object.find("malloc") == nullptr) {
      // CPython carries a mimalloc that it uses only on request.
      has_nameless_ = object.find("Py_Initialize") == nullptr && has_allocators_messages(file);
    }
  }
  drop_strangers_and_aliases();
}

void Survey::add(AddressRange code, FunctionName name, bool is_exported) {
  families_ |= name.proves();
  if (count_ == functions_.size()) {
    has_nameless_ = true;
  } else {
    functions_[count_++] = {code, name, is_exported};
  }
}

void Survey::add_exported(const link_map& map) {
  const LoadedObject object(map);
  const auto find = [&](const Prefix& prefix, std::string_view stem) {
    std::array<char, 64> name{};
    std::ranges::copy(stem, std::ranges::copy(prefix.text, name.begin()).out);
    return object.find(name.data());
  };
  for (const Prefix& prefix : allocator_prefixes()) {
    if (find(prefix, "free") == nullptr && find(prefix, "malloc") == nullptr &&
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

void Survey::add_unexported(const link_map& map, const ObjectFile& file, const ElfW(Shdr) & table) {
  const std::span<const char> names = file.strings(table.sh_link);
  for (const ElfW(Sym) & symbol : file.rows<ElfW(Sym)>(table)) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
        std::size_t{symbol.st_name} + 4 >= names.size()) {
      continue;
    }
    const FunctionName name = parse_function_name(&names[symbol.st_name]);
    if (name.signature != nullptr) add({map.l_addr + symbol.st_value, symbol.st_size}, name, false);
  }
}

void Survey::drop_strangers_and_aliases() {
  // A lone `free` is some C file's static function.
  const bool has_malloc = std::ranges::any_of(functions(), [](const AllocatorFunction& function) {
    const Effect effect = function.name.signature->effect;
    return function.name.prefix->text.empty() && effect == Effect::allocate;
  });
  const auto is_dropped = [&](const AllocatorFunction& function) {
    const FunctionName& name = function.name;
    if ((name.families() & families_) == 0) return true;
    if (name.prefix->text.empty() && !name.signature->is_operator() && !has_malloc) return true;
    // The clones in a known allocator serve its own calls.
    has_nameless_ |= name.is_clone && !has_known_allocator() && !name.signature->is_operator();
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
    function.is_also_delete = !function.name.signature->is_operator() &&
                              std::ranges::any_of(all, [&](const AllocatorFunction& other) {
                                return other.code.begin == function.code.begin &&
                                       other.name.signature->effect == Effect::operator_delete;
                              });
  }
  count_ -= all.end() - std::unique(all.begin(), all.end(), [](const auto& one, const auto& other) {
              return one.code.begin == other.code.begin;
            });
}

}  // namespace cairn::guest
