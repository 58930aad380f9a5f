#include "record/types/names/cxx_library.h"

#include <fmt/core.h>

#include <optional>

#include "analysis/function_name.h"
#include "base/name_list.h"
#include "record/types/names/spelling.h"

namespace cairn::types {
namespace {

// How far out a container's own frame may be.
constexpr std::size_t kFarthestContainer = 24;

// Whether a name in the namespace comes first, or after a return type.
bool may_be_in(std::string_view function, std::string_view space) {
  for (std::size_t at = 0; (at = function.find(space, at)) != std::string_view::npos; ++at) {
    if (at == 0 || (at > 1 && function[at - 1] == ' ' && function[at - 2] != ',')) return true;
  }
  return false;
}

Template split_library_function(std::string_view name) {
  if (!may_be_in(name, "std::") && !may_be_in(name, "__gnu_cxx::")) return Template("");
  Template function(without_signature(name));
  if (!starts_with_any(function.name, {"std::", "__gnu_cxx::"})) return Template("");
  if (function.name.starts_with("std::pmr::")) return function;
  function.name.remove_prefix(function.name.rfind("::") + 2);
  return function;
}

// A function of the standard library, as `std::NAME<ARGUMENTS>REST`. Any other has no name.
const Template& library_function(const Call* call) {
  static const Template none("");
  if (call == nullptr) return none;
  if (!call->in_cxx_library) call->in_cxx_library = split_library_function(call->function);
  return *call->in_cxx_library;
}

bool is_standard_allocator(const Template& function) {
  return is_any(function.name, {"__new_allocator", "new_allocator", "allocator"});
}

// Passes a request on, and knows no more than the allocator does.
bool only_forwards(const Template& function) {
  return is_standard_allocator(function) ||
         is_any(function.name, {"allocator_traits", "__alloc_traits", "__libcpp_allocate",
                                "__libcpp_operator_new", "__allocate_at_least"});
}

std::string element_requested_by(const Template& function) {
  if (is_standard_allocator(function) && function.rest == "::allocate") {
    return spell(function.argument(0));
  }
  return function.name == "_Vector_base" && function.rest == "::_M_allocate"
             ? spell(function.argument(0))
             : "";
}

// Each associative container has four forms: set, multiset, map and multimap.
std::string associative_container(std::string_view family, std::string_view value, bool is_multi) {
  const std::string kind = fmt::format("std::{}{}", family, is_multi ? "multi" : "");
  const Template pair(value);
  const bool is_map = is_any(pair.name, {"std::__value_type", "std::__hash_value_type"}) ||
                      (pair.name == "std::pair" && pair.rest.empty() &&
                       unqualified(pair.argument(0)) != pair.argument(0));
  return is_map
             ? fmt::format("{}map<{}, {}>", kind, unqualified(pair.argument(0)), pair.argument(1))
             : fmt::format("{}set<{}>", kind, value);
}

// Empty unless the type is one that containers and smart pointers keep their contents in.
std::string present_node(std::string_view type, bool is_multi) {
  const Template node(type);
  if (!node.rest.empty()) return "";
  const std::string_view value = node.argument(0);
  if (is_any(node.name, {"std::_Rb_tree_node", "std::__tree_node"})) {
    return associative_container("", value, is_multi) + " node";
  }
  if (is_any(node.name, {"std::__detail::_Hash_node", "std::__hash_node"})) {
    return associative_container("unordered_", value, is_multi) + " node";
  }
  if (is_any(node.name, {"std::_List_node", "std::__list_node"})) {
    return fmt::format("std::list<{}> node", value);
  }
  if (is_any(node.name, {"std::_Fwd_list_node", "std::__forward_list_node"})) {
    return fmt::format("std::forward_list<{}> node", value);
  }
  if (is_any(node.name, {"std::_Sp_counted_ptr_inplace", "std::__shared_ptr_emplace"})) {
    return std::string(unqualified(value));
  }
  if (value.ends_with('*') && is_any(node.name, {"std::_Sp_counted_ptr", "std::_Sp_counted_deleter",
                                                 "std::__shared_ptr_pointer"})) {
    return fmt::format("std::shared_ptr<{}> control block", value.substr(0, value.size() - 1));
  }
  return "";
}

// Maps and multimaps have the same nodes.
bool is_for_multi_container(const Calls& calls, std::size_t first) {
  for (std::size_t index = first; index < kFarthestContainer; ++index) {
    const Template& function = library_function(calls(index));
    if (contains_any(function.name, {"multimap", "multiset"}) ||
        contains_any(function.rest.substr(0, function.rest.find('<')), {"_equal", "_multi"})) {
      return true;
    }
    if (is_any(function.name, {"", "map", "set", "unordered_map", "unordered_set", "_Map_base"}) ||
        contains_any(function.rest, {"_unique"})) {
      break;
    }
  }
  return false;
}

std::string string_of(std::string_view character) {
  return spell(fmt::format("std::basic_string<{}>", character));
}

// `owner` indexes the first call that is not the allocator's.
std::string present_request(const std::string& element, const Calls& calls, std::size_t owner) {
  const Template& function = library_function(calls(owner));
  if (function.name == "basic_string") return string_of(element);
  if (function.name == "_Bvector_base") return "std::vector<bool>";
  if (element == "std::__detail::_Hash_node_base*" && function.name == "_Hashtable_alloc") {
    const std::string node = spell(Template(function.argument(0)).argument(0));
    return associative_container("unordered_", Template(node).argument(0),
                                 is_for_multi_container(calls, owner)) +
           " buckets";
  }
  if (std::string node = present_node(element, false); !node.empty()) {
    const bool has_multi_form = contains_any(Template(element).name, {"tree", "ash_node"});
    return has_multi_form ? present_node(element, is_for_multi_container(calls, owner)) : node;
  }
  return array_of(element);
}

// A function that calls the allocator itself.
std::optional<std::string> allocated_directly_by(const Call& call) {
  if (is_any(call.function, {"strdup", "__strdup", "strndup", "__strndup", "getdelim", "__getdelim",
                             "_IO_file_doallocate", "__vasprintf_internal", "vasprintf"})) {
    return "char[]";
  }
  if (is_any(call.function, {"__fopen_internal", "fopen", "fopen64", "fdopen"})) return "FILE";
  if (call.function == "__alloc_dir") return "DIR";
  if (call.function.starts_with("std::string::_Rep::_S_create")) return "std::string";

  const Template& function = library_function(&call);
  if (function.name.empty()) return std::nullopt;
  const std::string first = spell(function.argument(0));
  if (is_any(function.name, {"basic_string", "basic_stringbuf"})) return string_of(first);
  // Without debug information, the constructor's own allocations may be inlined here.
  if (function.name == "make_unique" && call.has_line) return std::string(unqualified(first));
  if (function.name == "get_temporary_buffer" ||
      (function.name == "basic_filebuf" && function.rest == "::_M_allocate_internal_buffer") ||
      // Without debug information, the constructor of any other element may be inlined here.
      (function.name == "vector" && is_scalar(first) && first != "bool")) {
    return array_of(first);
  }
  return std::nullopt;
}

// Any function on the way may have been folded with that of another vector, even before it was
// inlined. So the outermost one counts.
std::string storage_of_vector(const Calls& calls, std::size_t index) {
  while (index < kFarthestContainer && calls(index + 1) != nullptr && calls(index + 1)->has_line &&
         is_any(library_function(calls(index + 1)).name, {"vector", "_Vector_base"})) {
    ++index;
  }
  if (calls(index)->may_be_folded) return "";
  return array_of(spell(library_function(calls(index)).argument(0)));
}

// GCC folds the functions for types of one layout, if those are private to a unit or it optimizes
// at link time, and leaves no trace of it. So the library's outermost call must name the type too.
bool do_callers_agree(const Calls& calls, std::size_t index, std::string_view type) {
  const std::vector<std::string_view> names = own_names_in(type);
  if (names.empty() || library_function(calls(index)).name.empty()) return true;
  while (index < kFarthestContainer && !library_function(calls(index + 1)).name.empty()) ++index;
  return std::ranges::all_of(
      names, [&](std::string_view name) { return has_word(calls(index)->function, name); });
}

}  // namespace

LibraryRequest allocated_by_cxx_library(const Calls& calls) {
  std::string element;
  bool is_folded = false;
  std::size_t index = 0;
  for (; calls(index) != nullptr; ++index) {
    const Template& function = library_function(calls(index));
    if (element.empty()) element = element_requested_by(function);
    is_folded = is_folded || calls(index)->may_be_folded;
    if (!only_forwards(function)) break;
  }
  if (calls(index) == nullptr) return {};
  const std::string_view owner = library_function(calls(index)).name;
  const auto type = element.empty() ? allocated_directly_by(*calls(index))
                                    : present_request(element, calls, index);
  if (!type) return {};
  if (type == "std::string") return {*type, true};
  if (owner == "_Vector_base") return {storage_of_vector(calls, index), true};
  if (is_folded || !do_callers_agree(calls, index, *type)) return {"", true};
  // Code outside the library may ask an allocator for a single object.
  return {*type, element.empty() || !owner.empty(),
          is_any(owner, {"make_unique", "__allocate_guarded", "allocate_shared"})};
}

std::string present_cxx_type(std::string_view type) {
  const std::string node = present_node(type, false);
  return node.empty() ? std::string(type) : node;
}

}  // namespace cairn::types
