#include "record/types/names/rust_library.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/name_list.h"
#include "record/types/names/spelling.h"

namespace cairn::types {
namespace {

// `alloc::vec::Vec` for both `alloc::vec::Vec<T,A>::push` and `<alloc::vec::Vec<u8>>::push`.
std::string_view owner_of(const Call& call) {
  const std::string_view name = call.function.substr(call.function.starts_with('<') ? 1 : 0);
  return name.substr(0, name.find_first_of("<> "));
}

bool is_in_rust_library(const Call* call) {
  return call != nullptr &&
         (starts_with_any(owner_of(*call), {"alloc::", "core::", "std::", "hashbrown::"}) ||
          contains_any(call->function, {" as alloc::", " as core::"}));
}

// These know a request's size, but not its type.
bool is_untyped(const Call& call) {
  return starts_with_any(
             owner_of(call),
             {"alloc::alloc::", "std::alloc::", "std::sys::", "core::alloc::", "__rust", "__rdl_",
              "alloc::raw_vec::RawVecInner", "alloc::raw_vec::finish_grow", "alloc::boxed::box_new",
              "hashbrown::raw::alloc::", "hashbrown::raw::RawTableInner"}) ||
         contains_any(call.function, {"GlobalAlloc", "::{{closure}}", "::{closure#"});
}

enum class Container : std::uint8_t { none, box, rc, arc, vector, table };

Container container_of(const Call& call) {
  const std::string_view owner = owner_of(call);
  if (owner == "alloc::boxed::Box") return Container::box;
  if (owner == "alloc::rc::Rc") return Container::rc;
  if (owner == "alloc::sync::Arc") return Container::arc;
  if (owner == "hashbrown::raw::RawTable") return Container::table;
  return is_any(owner, {"alloc::raw_vec::RawVec", "alloc::vec::Vec",
                        "alloc::collections::vec_deque::VecDeque"})
             ? Container::vector
             : Container::none;
}

std::string_view content_of(const Call& call) { return Template(call.declared_name).argument(0); }

// A table's entries are tuples, which its callers know as a key and a value.
std::vector<std::string> parts_of(std::string_view content) {
  if (!content.starts_with('(')) return {std::string(content)};
  const std::string list = fmt::format("<{}>", content.substr(1, content.size() - 2));
  const Template tuple(list);
  return {tuple.arguments.begin(), tuple.arguments.end()};
}

bool mentions(const Call& call, std::string_view content) {
  const Template node(content);
  const auto parts = starts_with_any(node.name, {"alloc::collections::", "alloc::rc::RcInner",
                                                 "alloc::sync::ArcInner"})
                         ? std::vector<std::string>(node.arguments.begin(), node.arguments.end())
                         : parts_of(content);
  return std::ranges::all_of(parts, [&](const std::string& part) {
    return contains_any(part, {"()", "SetValZST"}) ||
           contains_any(call.declared_name,
                        {"<" + part + ",", "<" + part + ">", " " + part + ",", " " + part + ">"});
  });
}

// The optimizer merges the library's functions for types of one layout, and leaves no trace of it.
// So a generic argument counts only once a call of the program's own agrees.
std::string_view confirmed_content(const Calls& calls, std::size_t index) {
  const Container container = container_of(*calls(index));
  std::string_view content = content_of(*calls(index));
  for (;; ++index) {
    while (calls(index) != nullptr && calls(index)->is_inlined) ++index;
    const Call* function = calls(index);
    if (function == nullptr) return "";
    if (!function->may_be_folded || !is_in_rust_library(function) ||
        !contains_any(function->declared_name, {"<"})) {
      return content;
    }
    const Call* caller = calls(index + 1);
    if (!is_in_rust_library(caller)) return "";
    if (container_of(*function) == container && container_of(*caller) == container &&
        content_of(*function) == content &&
        starts_with_any(function->declared_name, {"grow", "reserve"})) {
      content = content_of(*caller);
      continue;
    }
    // Helpers between them, such as Option::map, may not name it.
    std::size_t outer = index + 1;
    while (!mentions(*calls(outer), content)) {
      if (!calls(outer)->is_inlined || !is_in_rust_library(calls(++outer))) return "";
    }
  }
}

bool is_for_text(const Calls& calls, std::size_t index) {
  for (; is_in_rust_library(calls(index)); ++index) {
    const Call& call = *calls(index);
    if (starts_with_any(owner_of(call), {"alloc::string::", "alloc::str::"}) ||
        owner_of(call) == "str" || contains_any(call.function, {"Rc<str>", "Arc<str>"})) {
      return true;
    }
  }
  return false;
}

// Without the paths of the standard library, and its default arguments.
std::string shortened(std::string_view type) {
  std::string text(type);
  for (const std::string_view needless :
       {", alloc::alloc::Global", ", std::hash::random::RandomState"}) {
    for (std::size_t at = 0; (at = text.find(needless, at)) != std::string::npos;) {
      text.erase(at, needless.size());
    }
  }
  std::string result;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t size = std::min(rest.find_first_of("<>,()[]&*; ="), rest.size() - 1) + 1;
    const std::string_view path = rest.substr(0, size);
    const bool is_standard = starts_with_any(path, {"alloc::", "core::", "std::"});
    result += path.substr(is_standard ? path.rfind("::") + 2 : 0);
    rest.remove_prefix(size);
  }
  return result;
}

std::string present_boxed(std::string_view content) {
  const Template type(content);
  const std::string_view first = type.argument(0);
  if (is_any(type.name, {"alloc::rc::RcInner", "alloc::rc::RcBox"})) {
    return fmt::format("Rc<{}>", first);
  }
  if (type.name == "alloc::sync::ArcInner") return fmt::format("Arc<{}>", first);
  if (type.name.starts_with("alloc::collections::btree::node::")) {
    return type.argument(1).ends_with("SetValZST")
               ? fmt::format("BTreeSet<{}> node", first)
               : fmt::format("BTreeMap<{}, {}> node", first, type.argument(1));
  }
  if (type.name == "alloc::collections::linked_list::Node") {
    return fmt::format("LinkedList<{}> node", first);
  }
  return std::string(content);
}

std::string present_table(std::string_view content) {
  const std::vector<std::string> parts = parts_of(content);
  if (parts.size() != 2) return fmt::format("HashTable<{}> table", content);
  return parts[1] == "()" ? fmt::format("HashSet<{}> table", parts[0])
                          : fmt::format("HashMap<{}, {}> table", parts[0], parts[1]);
}

}  // namespace

std::string allocated_by_rust_library(const Calls& calls) {
  std::size_t index = 0;
  while (calls(index) != nullptr && is_untyped(*calls(index))) ++index;
  if (calls(index) == nullptr) return "";
  const Container container = container_of(*calls(index));
  if (container == Container::none) return "";
  std::string_view content = confirmed_content(calls, index);
  if (content.empty()) return "";
  if (is_any(content, {"u8", "[u8]"}) && is_for_text(calls, index)) {
    if (container == Container::vector) return "String";
    if (content == "[u8]") content = "str";
  }
  switch (container) {
    case Container::rc: return shortened(fmt::format("Rc<{}>", content));
    case Container::arc: return shortened(fmt::format("Arc<{}>", content));
    case Container::vector: return shortened(content) + "[]";
    case Container::table: return shortened(present_table(content));
    default: return shortened(present_boxed(content));
  }
}

}  // namespace cairn::types
