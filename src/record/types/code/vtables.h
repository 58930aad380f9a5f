#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "record/types/code/image.h"

// The tables of polymorphic classes, as the Itanium C++ ABI lays them out. A vtable is known by
// the address that its objects hold.
namespace cairn::types {

// Whether whole objects start with this address, and their class has run-time type information.
bool is_vtable(Image& image, std::uint64_t address);

// Not yet spelled.
std::string class_name(Image& image, std::uint64_t vtable);
bool is_base_of(Image& image, std::uint64_t base_vtable, std::uint64_t vtable);
// What its virtual destructor tells operator delete, if it does.
std::optional<std::uint64_t> class_size(Image& image, std::uint64_t vtable);

}  // namespace cairn::types
