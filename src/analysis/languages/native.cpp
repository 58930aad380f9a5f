// Machine code: C, C++, Rust, and whatever else a compiler has given symbols.

#include "analysis/function_name.h"
#include "analysis/languages/language_rules.h"
#include "base/name_list.h"
#include "profile/unknown_callers.h"

namespace cairn {
namespace {

// Go's runtime, and the functions that cgo writes around each call of C.
bool is_cgo_plumbing(std::string_view function, std::string_view file) {
  return starts_with_any(function, {"_cgo_", "x_cgo_"}) ||
         (function.starts_with("runtime.") &&
          (file.empty() || file.find("runtime/") != file.npos)) ||
         contains_any(function, {"._Cfunc_", "._C2func_", "._cgo_"});
}

Relevance native_relevance(const Profile& profile, const CodePlace& place) {
  const Module& module = profile.modules[place.module];
  const std::string_view function = profile.strings[place.location.function];
  const std::string_view file = profile.strings[place.location.file];
  const std::string_view name = without_signature(function);
  const bool has_folder = file.find('/') != std::string_view::npos;
  const bool in_library =
      is_system_module(module.path) || contains_any(file, {"/usr/include/", "/.cargo/registry/"});
  const Library library = library_at(module.path);
  const bool in_runtime_module = library != Library::other && library != Library::name_service;

  if (function == kUnknownCallers) return Relevance::none;
  if (is_cgo_plumbing(function, file)) return Relevance::runtime;
  if ((!has_folder || in_runtime_module) && is_start_up(name)) return Relevance::none;
  if (in_runtime_module || is_runtime_source(file) || is_allocator_function(function) ||
      is_runtime_function(name, has_folder && !in_library)) {
    return wrapper_name_of(name) != WrapperName::no ? Relevance::none : Relevance::runtime;
  }
  if (function.empty()) {
    if (place.module == ModuleId::none) return Relevance::none;
    return in_library ? Relevance::unnamed_library : Relevance::library;
  }
  if (!in_library && module.names != NameSource::exported_symbols) {
    return contains_any(name, {"operator new"}) ? Relevance::library_allocator : Relevance::own;
  }
  if (name == "main") return Relevance::unnamed_library;
  return wrapper_name_of(name) != WrapperName::no ? Relevance::library_allocator
                                                  : Relevance::library;
}

// Rust's mangling ends in a hash of the build: ::h0123456789abcdef.
std::string_view without_rust_hash(std::string_view name) {
  constexpr std::size_t kLength = 19;
  if (name.size() <= kLength) return name;
  const std::string_view end = name.substr(name.size() - kLength);
  const bool is_hash =
      end.starts_with("::h") && end.find_first_not_of("0123456789abcdef", 3) == end.npos;
  return is_hash ? name.substr(0, name.size() - kLength) : name;
}

std::string stable_native_name(std::string_view function) {
  const std::string plain =
      without_serial_numbers(short_function_name(without_rust_hash(function)));
  std::string stable;
  for (std::string_view rest = plain; !rest.empty();) {
    if (rest.starts_with("<>")) {
      rest.remove_prefix(2);
    } else if (rest.starts_with("$_")) {  // A lambda of clang's.
      stable += "{lambda}";
      rest.remove_prefix(2);
    } else {
      stable += rest.front();
      rest.remove_prefix(1);
    }
  }
  return stable;
}

}  // namespace

const LanguageRules& native_rules() {
  static constexpr LanguageRules kRules{
      .relevance = native_relevance,
      .short_name = short_function_name,
      .brief_name = short_function_name,
      .brief_type_name = [](std::string_view type) { return type; },
      .stable_name = stable_native_name,
      .is_wrapper =
          [](std::string_view name) { return wrapper_name_of(name) == WrapperName::surely; },
      .scope_separator = ':',
      .is_machine_code = true,
  };
  return kRules;
}

}  // namespace cairn
