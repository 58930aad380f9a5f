#include "analysis/known_code.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <utility>

#include "analysis/function_name.h"
#include "base/name_list.h"

namespace cairn {
namespace {

// By the start of the file's name.
constexpr auto kLibraries = std::to_array<std::pair<std::string_view, Library>>({
    {"libc.so", Library::libc},
    {"libc-2.", Library::libc},
    {"libpthread", Library::libc},
    {"libdl.so", Library::libc},
    {"libdl-2.", Library::libc},
    {"libresolv", Library::libc},
    {"ld-linux", Library::loader},
    {"ld-2.", Library::loader},
    {"ld-musl", Library::loader},
    {"libnss_", Library::name_service},
    {"libstdc++", Library::gnu_cxx},
    {"libgcc_s", Library::gnu_cxx},
    {"libc++", Library::other_standard_library},
    {"libstd-", Library::other_standard_library},
    {"libjemalloc", Library::jemalloc},
    {"libtcmalloc", Library::tcmalloc},
    {"libmimalloc", Library::mimalloc},
    {"vgpreload_", Library::profiler},
    {"libheaptrack", Library::profiler},
});

// Rust's `<Type as Trait>::method` belongs to the type or, if that is generic, to the trait.
std::string_view owner_of(std::string_view name) {
  if (!name.starts_with('<')) return name;
  const std::size_t as = name.find(" as ");
  return name.substr(as < name.find("::") ? as + 4 : 1);
}

}  // namespace

Library library_at(std::string_view path) {
  const std::string_view name = file_name_of(path);
  for (const auto& [prefix, library] : kLibraries) {
    if (name.starts_with(prefix)) return library;
  }
  return Library::other;
}

bool is_system_module(std::string_view path) {
  return starts_with_any(path, {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/", "/lib32/",
                                "/lib64/", "/bin/", "/sbin/"});
}

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_runtime_source(std::string_view path) {
  if (path.find('/') != std::string_view::npos) {
    return contains_any(
        path, {"/include/c++/", "-linux-gnu/c++/", "/libstdc++-v3/", "/rustc/", "/rust/deps/",
               "/rustlib/src/", "library/std/src/", "library/core/src/", "library/alloc/src/",
               "/go/src/runtime/", "/usr/local/go/src/", "/usr/lib/go", "/usr/share/go-"});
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

bool is_allocator_function(std::string_view function) {
  // The form decides: `operator new(unsigned long, Arena&)` is some program's own.
  if (function.starts_with("operator new")) {
    std::string_view rest = without_suffixes(function);
    for (const std::string_view part : {"operator new", "[]", "(unsigned long", "(unsigned int",
                                        ", std::align_val_t", ", std::nothrow_t const&", ")"}) {
      if (rest.starts_with(part)) rest.remove_prefix(part.size());
    }
    return rest.empty();
  }
  if (function.starts_with("__libc_")) function.remove_prefix(std::string_view("__libc_").size());
  // No name here is longer, and most are turned away before they are searched for a suffix.
  constexpr std::size_t kLongest = 20;
  return is_any(function.substr(0, function.substr(0, kLongest).find_first_of("@.")),
                {"malloc", "calloc", "realloc", "reallocarray", "memalign", "posix_memalign",
                 "aligned_alloc", "valloc", "pvalloc", "__builtin_new", "__builtin_vec_new"});
}

WrapperName wrapper_name_of(std::string_view function) {
  std::string name = short_function_name(function);
  if (contains_any(name, {"operator new"})) return WrapperName::possibly;
  if (const std::size_t scope = name.rfind("::"); scope != std::string::npos) name.erase(0, scope);
  for (char& letter : name) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  if (!contains_any(name, {"alloc", "strdup", "strndup", "memdup", "grow_pod"}))
    return WrapperName::no;
  const NameList endings = {"malloc", "calloc",  "realloc", "zalloc",      "xalloc",
                            "strdup", "strndup", "memdup",  "alloc_or_die"};
  const bool has_ending =
      std::ranges::any_of(endings, [&](std::string_view end) { return name.ends_with(end); });
  return has_ending ? WrapperName::surely : WrapperName::possibly;
}

}  // namespace cairn
