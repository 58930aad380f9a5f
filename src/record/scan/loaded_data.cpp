#include "record/scan/loaded_data.h"

#include <algorithm>

#include "analysis/known_code.h"
#include "record/symbols/module_names.h"
#include "record/trace/loaded_objects.h"

namespace cairn {
namespace {

std::string build_id_of(const RemoteProcess& process, const RemoteObject& object) {
  constexpr std::uint32_t kLongestId = 64;
  for (const Elf64_Phdr& segment : object.segments()) {
    if (segment.p_type != PT_NOTE) continue;
    const std::uint64_t unit = segment.p_align == 8 ? 8 : 4;
    const auto aligned = [&](std::uint64_t at) { return (at + unit - 1) / unit * unit; };
    const RemoteRange notes = object.range_of(segment);
    for (std::uint64_t at = notes.begin; at + sizeof(Elf64_Nhdr) <= notes.end;) {
      const auto note = process.try_read<Elf64_Nhdr>(at);
      if (!note) break;
      const std::uint64_t content = aligned(at + sizeof *note + note->n_namesz);
      if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz <= kLongestId &&
          process.read_text(at + sizeof *note, 4) == "GNU") {
        std::string id(note->n_descsz, '\0');
        process.read_bytes(content, std::as_writable_bytes(std::span(id)));
        return hex_of(id);
      }
      at = aligned(content + note->n_descsz);
    }
  }
  return "";
}

LoadedData::Role role_of(const RemoteObject& object, std::uint64_t recorder_address) {
  using Role = LoadedData::Role;
  if (object.range().contains(recorder_address)) return Role::recorder;
  if (object.defines("gnu_get_libc_version")) return Role::libc;
  const auto names_loader = [](const Elf64_Phdr& segment) { return segment.p_type == PT_INTERP; };
  if (std::ranges::any_of(object.segments(), names_loader) &&
      object.path().find(".so") == std::string::npos) {
    return Role::program;
  }
  return is_allocator_library(object.path()) ? Role::allocator : Role::other;
}

}  // namespace

bool is_allocator_library(std::string_view path) {
  const Library library = library_at(path);
  return library == Library::jemalloc || library == Library::tcmalloc ||
         library == Library::mimalloc;
}

std::vector<LoadedData> LoadedDataFinder::find(const RemoteProcess& process,
                                               std::uint64_t recorder_address) {
  std::vector<LoadedData> all;
  for (const RemoteObject& object : loaded_objects_of(process, process.mappings())) {
    LoadedData data{{.path = object.path(),
                     .build_id = build_id_of(process, object),
                     .load_bias = object.load_bias()},
                    role_of(object, recorder_address)};
    for (const Elf64_Phdr& segment : object.segments()) {
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) {
        data.writable.push_back(object.range_of(segment));
      } else if (segment.p_type == PT_TLS) {
        data.thread_local_bytes = segment.p_memsz;
        data.thread_local_alignment = std::max<std::uint64_t>(segment.p_align, 1);
      }
    }
    if (data.writable.empty()) continue;
    if (data.role != LoadedData::Role::recorder) data.variables = variables_of(data.module);
    all.push_back(std::move(data));
  }
  return all;
}

std::shared_ptr<const ModuleVariables> LoadedDataFinder::variables_of(const Module& module) {
  std::shared_ptr<const ModuleVariables>& known = known_[{module.path, module.build_id}];
  if (known) return known;
  ModuleVariables found;
  symbolizer_.names_of(module).symbols().for_each_variable(
      [&](const Elf64_Sym& entry, std::string_view symbol) {
        if (entry.st_size < sizeof(void*)) return;
        (ELF64_ST_TYPE(entry.st_info) == STT_TLS ? found.per_thread : found.global)
            .push_back({entry.st_value, entry.st_size, std::string(symbol)});
      });
  for (std::vector<Variable>* variables : {&found.global, &found.per_thread}) {
    // Of several names for one variable, the shortest is the public one.
    std::ranges::sort(*variables, {}, [](const Variable& each) {
      return std::tuple(each.address, -each.size, each.symbol.size(),
                        std::string_view(each.symbol));
    });
    const auto are_aliases = [](const Variable& a, const Variable& b) {
      return a.address == b.address;
    };
    variables->erase(std::unique(variables->begin(), variables->end(), are_aliases),
                     variables->end());
  }
  return known = std::make_shared<const ModuleVariables>(std::move(found));
}

}  // namespace cairn
