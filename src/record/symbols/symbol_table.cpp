#include "record/symbols/symbol_table.h"

#include <cstring>
#include <tuple>

#include "record/symbols/byte_reader.h"
#include "record/symbols/demangler.h"

namespace cairn {
namespace {

Elf64_Sym symbol_entry(std::string_view table, std::size_t index) {
  Elf64_Sym entry;
  std::memcpy(&entry, table.data() + index * sizeof entry, sizeof entry);
  return entry;
}

bool is_defined_function(const Elf64_Sym& entry) {
  const unsigned type = ELF64_ST_TYPE(entry.st_info);
  return (type == STT_FUNC || type == STT_GNU_IFUNC) && entry.st_shndx != SHN_UNDEF &&
         entry.st_size != 0 && entry.st_name != 0;
}

}  // namespace

SymbolTable::SymbolTable(const std::vector<const ElfFile*>& files, const NameOptions& options)
    : options_(options) {
  std::size_t total = 0;
  for (const ElfFile* file : files) {
    for (const std::uint32_t type : {SHT_SYMTAB, SHT_DYNSYM}) {
      const ElfFile::Section* table = file->section_of_type(type);
      if (table == nullptr) continue;
      if (table->header.sh_link >= file->sections().size() ||
          ((table->header.sh_flags | file->sections()[table->header.sh_link].header.sh_flags) &
           SHF_COMPRESSED) != 0) {
        lacks_a_table_ = true;
        continue;
      }
      sources_.push_back({table->bytes, file->sections()[table->header.sh_link].bytes});
      total += table->bytes.size() / sizeof(Elf64_Sym);
    }
  }

  std::vector<Index::Range> ranges;
  ranges.reserve(total);
  for (std::uint32_t source = 0; source < sources_.size(); ++source) {
    const std::string_view table = sources_[source].symbols;
    for (std::uint32_t index = 0; index < table.size() / sizeof(Elf64_Sym); ++index) {
      const Elf64_Sym entry = symbol_entry(table, index);
      if (!is_defined_function(entry)) continue;
      ranges.push_back({entry.st_value, entry.st_value + entry.st_size, {source, index}});
    }
  }
  index_ = Index(std::move(ranges));
}

std::string_view SymbolTable::function_at(std::uint64_t address) {
  const Index::Range* range =
      index_.find(address, [this](const auto& a, const auto& b) { return is_better(a, b); });
  if (range == nullptr) return {};
  const SymbolId id = range->value;
  const auto [entry, is_new] = name_by_symbol_.try_emplace(id.index * sources_.size() + id.source);
  if (is_new) entry.value() = names_.emplace_back(display_name(symbol(id)));
  return entry->second;
}

bool SymbolTable::is_folded(std::uint64_t address) const {
  std::string_view first;
  bool differ = false;
  index_.for_each_covering(address, [&](const Index::Range& range) {
    const std::string_view name = without_clone_suffix(symbol(range.value).name);
    if (first.empty()) first = name;
    // A constructor has two symbols. Rust's generic functions differ only in their hashes.
    differ = differ || (name != first && (demangle(name) != demangle(first) ||
                                          name.find("17h") != std::string_view::npos));
  });
  return differ;
}

void SymbolTable::for_each_variable(
    const std::function<void(const Elf64_Sym&, std::string_view name)>& visit) const {
  for (std::uint32_t source = 0; source < sources_.size(); ++source) {
    const std::string_view table = sources_[source].symbols;
    for (std::uint32_t index = 0; index < table.size() / sizeof(Elf64_Sym); ++index) {
      const Elf64_Sym entry = symbol_entry(table, index);
      const unsigned type = ELF64_ST_TYPE(entry.st_info);
      if ((type == STT_OBJECT || type == STT_TLS) && entry.st_shndx != SHN_UNDEF &&
          entry.st_name != 0) {
        visit(entry, symbol({source, index}).name);
      }
    }
  }
}

SymbolTable::Symbol SymbolTable::symbol(SymbolId id) const {
  const Source& source = sources_[id.source];
  const Elf64_Sym entry = symbol_entry(source.symbols, id.index);
  const std::string_view text = ByteReader(source.names, entry.st_name).c_string();
  const std::string_view name = text.substr(0, text.find('@'));
  return {name, text.substr(name.size()), ELF64_ST_BIND(entry.st_info) == STB_LOCAL};
}

bool SymbolTable::is_better(const Index::Range& a, const Index::Range& b) const {
  if (a.start != b.start) return a.start > b.start;
  if (a.end != b.end) return a.end < b.end;

  // What is left are aliases. The lowest rank wins.
  if (options_.style == NameOptions::Style::massif) {
    const auto rank = [](const Symbol& s) {
      return std::tuple(s.name.size(), s.version.empty(), s.name, s.version);
    };
    return rank(symbol(a.value)) < rank(symbol(b.value));
  }
  const auto rank = [](const Symbol& s) {
    const std::size_t underscores = is_mangled(s.name) ? 0 : s.name.find_first_not_of('_');
    return std::tuple(s.is_local, underscores, s.name.size(), s.name);
  };
  return rank(symbol(a.value)) < rank(symbol(b.value));
}

std::string SymbolTable::display_name(const Symbol& symbol) const {
  if (options_.style == NameOptions::Style::massif) {
    // Valgrind does not demangle a name that has a version.
    if (options_.demangle && symbol.version.empty()) return demangle(symbol.name);
    return std::string(symbol.name).append(symbol.version);
  }
  return options_.demangle ? demangle(without_clone_suffix(symbol.name)) : std::string(symbol.name);
}

}  // namespace cairn
