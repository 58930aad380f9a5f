#include "analysis/code_place.h"

#include <fmt/format.h>

#include <cctype>

#include "analysis/allocator_frames.h"
#include "analysis/function_name.h"
#include "analysis/java_code.h"
#include "analysis/name_list.h"

namespace cairn {
namespace {

bool is_runtime_module(std::string_view path) {
  return starts_with_any(file_name_of(path),
                         {"libc.so", "libc-2.", "ld-linux", "ld-2.", "ld-musl", "libpthread",
                          "libdl.so", "libstdc++", "libc++", "libgcc_s", "libstd-", "libjemalloc",
                          "libtcmalloc", "libmimalloc", "vgpreload_", "libheaptrack"});
}

bool is_runtime_source(std::string_view path) {
  if (path.find('/') != std::string_view::npos) {
    return contains_any(
        path, {"/include/c++/", "-linux-gnu/c++/", "/libstdc++-v3/", "/rustc/", "/rust/deps/",
               "/rustlib/src/", "library/std/src/", "library/core/src/", "library/alloc/src/"});
  }
  // Massif gives a file without its folder, and an inlined function without its namespace.
  return starts_with_any(path, {"stl_", "basic_string.", "shared_ptr", "__", "dl-", "rtld"}) ||
         is_any(path, {"new_allocator.h",
                       "allocator.h",
                       "alloc_traits.h",
                       "allocated_ptr.h",
                       "unique_ptr.h",
                       "hashtable.h",
                       "hashtable_policy.h",
                       "unordered_map.h",
                       "unordered_set.h",
                       "std_function.h",
                       "std_thread.h",
                       "invoke.h",
                       "vector.tcc",
                       "deque.tcc",
                       "list.tcc",
                       "new",
                       "memory",
                       "vector",
                       "string",
                       "deque",
                       "list",
                       "map",
                       "set",
                       "unordered_map",
                       "tuple",
                       "functional",
                       "alloc.rs",
                       "raw_vec.rs",
                       "mmap64.c",
                       "syscall-template.S"});
}

// Rust's `<Type as Trait>::method` belongs to the type or, if that is generic, to the trait.
std::string_view owner_of(std::string_view name) {
  if (!name.starts_with('<')) return name;
  const std::size_t as = name.find(" as ");
  return name.substr(as < name.find("::") ? as + 4 : 1);
}

bool is_runtime_function(std::string_view name, bool has_own_source) {
  if (starts_with_any(owner_of(name),
                      {"std::", "__gnu_cxx::", "__cxxabiv1::", "__cxa_", "__rust", "__rdl_", "_IO_",
                       "_dl_", "_nl_", "__libc_", "__GI_", "__gconv", "__pthread_"})) {
    return true;
  }
  // Any program may use these names for something of its own.
  return !has_own_source &&
         (starts_with_any(owner_of(name), {"alloc::", "core::", "hashbrown::"}) ||
          is_any(name, {"strdup",
                        "__strdup",
                        "strndup",
                        "asprintf",
                        "vasprintf",
                        "__vasprintf_internal",
                        "getline",
                        "getdelim",
                        "fopen",
                        "fopen64",
                        "__fopen_internal",
                        "opendir",
                        "__alloc_dir",
                        "realpath",
                        "puts",
                        "printf",
                        "fprintf",
                        "__vfprintf_internal",
                        "fwrite",
                        "fread",
                        "fgets",
                        "qsort",
                        "qsort_r",
                        "pthread_create",
                        "allocate_dtv",
                        "allocate_stack",
                        "dlopen",
                        "mmap",
                        "mmap64",
                        "mremap",
                        "brk",
                        "sbrk",
                        "sysmalloc",
                        "new_heap",
                        "_int_malloc"}));
}

bool is_start_up(std::string_view name) {
  return is_any(name, {"_start", "(below main)", "__libc_start_main", "__libc_start_call_main",
                       "start_thread", "clone", "clone3", "call_init"});
}

bool sounds_like_an_allocator(std::string_view function) {
  std::string name = short_function_name(function);
  if (contains_any(name, {"operator new"})) return true;
  if (const std::size_t scope = name.rfind("::"); scope != std::string::npos) name.erase(0, scope);
  for (char& letter : name) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return contains_any(name, {"alloc", "strdup", "strndup", "memdup", "grow_pod"});
}

}  // namespace

std::vector<CodePlace> places_of(const Profile& profile, const Frame& frame) {
  const std::uint64_t offset = frame.address - profile.modules[frame.module].load_bias;
  if (frame.locations.empty()) return {{{}, frame.module, offset}};
  std::vector<CodePlace> places;
  places.reserve(frame.locations.size());
  for (const Location& location : frame.locations) {
    places.push_back({location, frame.module, location.function == StringId::empty ? offset : 0});
  }
  return places;
}

std::vector<CodePlace> trace_of(const Profile& profile, StackId stack) {
  std::vector<CodePlace> trace;
  for (; stack != StackId::empty; stack = profile.stacks[stack].caller) {
    const std::vector<CodePlace> places =
        places_of(profile, profile.frames[profile.stacks[stack].frame]);
    trace.insert(trace.end(), places.begin(), places.end());
  }
  return trace;
}

Relevance relevance_of(const Profile& profile, const CodePlace& place) {
  const Module& module = profile.modules[place.module];
  const std::string_view function = profile.strings[place.location.function];
  const std::string_view file = profile.strings[place.location.file];
  if (profile.subject == Subject::java_objects) return java_relevance(function, file);
  const std::string_view name = without_signature(function);
  const bool has_folder = file.find('/') != std::string_view::npos;
  const bool in_library =
      is_system_module(module.path) || contains_any(file, {"/usr/include/", "/.cargo/registry/"});
  const bool in_runtime_module = is_runtime_module(module.path);

  if ((!has_folder || in_runtime_module) && is_start_up(name)) return Relevance::none;
  if (in_runtime_module || is_runtime_source(file) || is_allocator_function(function) ||
      is_runtime_function(name, has_folder && !in_library)) {
    return sounds_like_an_allocator(name) ? Relevance::none : Relevance::runtime;
  }
  if (function.empty()) {
    if (place.module == ModuleId::none) return Relevance::none;
    return in_library ? Relevance::unnamed_library : Relevance::library;
  }
  if (!in_library && module.names != NameSource::exported_symbols) {
    return contains_any(name, {"operator new"}) ? Relevance::library_allocator : Relevance::own;
  }
  if (name == "main") return Relevance::unnamed_library;
  return sounds_like_an_allocator(name) ? Relevance::library_allocator : Relevance::library;
}

std::string name_of(const Profile& profile, const CodePlace& place) {
  if (place.location.function != StringId::empty) {
    return std::string(profile.strings[place.location.function]);
  }
  if (place.module == ModuleId::none) {
    if (place.offset != 0) return fmt::format("{:#x}", place.offset);
    return profile.subject == Subject::pages ? "(mapped at the start)" : "(unknown)";
  }
  const Module& module = profile.modules[place.module];
  // Massif's files do not say where a module was loaded.
  if (module.names == NameSource::unknown && module.load_bias == 0) {
    return fmt::format("{:#x} in {}", place.offset, file_name_of(module.path));
  }
  return fmt::format("{}+{:#x}", file_name_of(module.path), place.offset);
}

std::string brief_name_of(const Profile& profile, const CodePlace& place) {
  const std::string name = name_of(profile, place);
  return profile.subject == Subject::java_objects ? std::string(without_package(name))
                                                  : short_function_name(name);
}

bool is_system_module(std::string_view path) {
  return starts_with_any(path, {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/", "/lib32/",
                                "/lib64/", "/bin/", "/sbin/"});
}

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace cairn
