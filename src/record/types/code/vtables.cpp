#include "record/types/code/vtables.h"

#include <algorithm>
#include <cctype>

#include "base/name_list.h"
#include "record/symbols/byte_reader.h"
#include "record/symbols/demangler.h"
#include "record/types/code/machine.h"

namespace cairn::types {
namespace {

constexpr std::size_t kMostBases = 64;
constexpr std::size_t kMostSlots = 8;
constexpr std::size_t kLongestDestructor = 200;

std::uint64_t type_info_of(Image& image, std::uint64_t vtable) {
  return image.pointer_at(vtable - 8).address;
}

// Empty unless the address holds a class's type_info.
std::string_view mangled_class_at(Image& image, std::uint64_t type_info) {
  if (!image.is_constant(type_info)) return "";
  std::string_view name =
      ByteReader(image.bytes_at(image.pointer_at(type_info + 8).address)).c_string();
  if (name.starts_with('*')) name.remove_prefix(1);  // GCC's mark for a type of one unit only.
  const bool is_class = !name.empty() && (std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
                                          starts_with_any(name, {"N", "S", "Z"}));
  return is_class ? name : "";
}

// A type_info has one base after its name, or else a count and then pairs of a base and flags.
void add_bases(Image& image, std::uint64_t type_info, std::vector<std::uint64_t>& bases) {
  const std::uint64_t third = image.pointer_at(type_info + 16).address;
  if (!mangled_class_at(image, third).empty()) return bases.push_back(third);
  for (std::uint64_t index = 0; index < third >> 32 && index < kMostBases; ++index) {
    const std::uint64_t base = image.pointer_at(type_info + 24 + 16 * index).address;
    if (!mangled_class_at(image, base).empty()) bases.push_back(base);
  }
}

// The size with which a function deletes the object that it is called on.
std::optional<std::uint64_t> size_deleted_by(Image& image, std::uint64_t address) {
  Machine machine(image);
  State state = machine.fresh_state();
  state.registers[image.processor().arguments[0]] = kBlock;
  for (std::size_t count = 0; count < kLongestDestructor; ++count) {
    const Step step = machine.step(address, state);
    const Value size = state.registers[image.processor().arguments[1]];
    if (step.target.symbol.starts_with("_ZdlPvm") && size.is_constant() &&
        state.registers[image.processor().arguments[0]] == kBlock) {
      return size.offset;
    }
    if (step.flow == Step::Flow::leave || step.flow == Step::Flow::stop) break;
    if (step.flow == Step::Flow::call) machine.return_from_call(state);
    address = step.flow == Step::Flow::jump ? step.target.address : step.next;
  }
  return std::nullopt;
}

}  // namespace

bool is_vtable(Image& image, std::uint64_t address) {
  // Before it come the offset to the top of the object, and the type_info.
  return address % 8 == 0 && image.is_constant(address - 16) &&
         ByteReader(image.bytes_at(address - 16)).number(8) == 0 &&
         !class_name(image, address).empty();
}

std::string class_name(Image& image, std::uint64_t vtable) {
  constexpr std::string_view kPrefix = "typeinfo for ";
  const std::string_view mangled = mangled_class_at(image, type_info_of(image, vtable));
  if (mangled.empty()) return "";
  const std::string name = demangle(std::string("_ZTI").append(mangled));
  return name.starts_with(kPrefix) ? name.substr(kPrefix.size()) : "";
}

bool is_base_of(Image& image, std::uint64_t base_vtable, std::uint64_t vtable) {
  std::vector<std::uint64_t> bases;
  add_bases(image, type_info_of(image, vtable), bases);
  for (std::size_t index = 0; index < std::min(bases.size(), kMostBases); ++index) {
    add_bases(image, bases[index], bases);
  }
  return std::ranges::count(bases, type_info_of(image, base_vtable)) != 0;
}

std::optional<std::uint64_t> class_size(Image& image, std::uint64_t vtable) {
  // The deleting destructor comes after the plain one, and so never first.
  for (std::size_t slot = 1; slot < kMostSlots; ++slot) {
    const Image::Target function = image.pointer_at(vtable + 8 * slot);
    if (function.address == 0 && !function.symbol.empty()) continue;
    if (image.function_at(function.address).address == 0) break;
    if (const auto size = size_deleted_by(image, function.address)) return size;
  }
  return std::nullopt;
}

}  // namespace cairn::types
