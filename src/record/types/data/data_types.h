#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "record/symbols/dwarf_index.h"

namespace cairn::types {

// A type that a pointer says its target has.
struct DataType {
  enum class Kind : std::uint8_t { byte, scalar, record };

  std::string name;        // Spelled. Empty for a record that has none.
  std::uint64_t size = 0;  // 0 if it is only declared.
  Kind kind = Kind::scalar;
  bool is_polymorphic = false;
  bool is_open_ended = false;  // Its last member is an array that may run on.
  bool is_linked = false;      // It has a pointer to its own kind.
  // The name of every base class and member at offset 0, however deep.
  std::vector<std::string> leading;
};

// Reads one module's DWARF types.
class DataTypes {
 public:
  explicit DataTypes(DwarfIndex& dwarf) : dwarf_(dwarf) {}

  // Of a variable, a member or a function's result.
  std::optional<Dwarf_Die> type_of(Dwarf_Die entry);
  // Whether a pointer can be in an object of this type.
  bool may_hold_pointer(Dwarf_Die type);
  // What the pointer at that offset of an object points to. Nothing for void.
  std::optional<Dwarf_Die> target_of_pointer_in(Dwarf_Die type, std::uint64_t offset);
  // The members that lead to that offset, such as "cache.entries", short of a library's own.
  std::string member_at(Dwarf_Die type, std::uint64_t offset);
  std::uint64_t size_of(Dwarf_Die type);
  // It lasts as long as this does.
  const DataType& describe(Dwarf_Die type);

 private:
  struct Member {
    Dwarf_Die type;
    std::uint64_t offset;
    std::string_view name;  // Empty for a base class.
  };

  std::optional<Dwarf_Die> referred_type(Dwarf_Die die);
  // Past typedefs and qualifiers. Nothing for void.
  std::optional<Dwarf_Die> underlying(Dwarf_Die type, Dwarf_Die* last_typedef = nullptr);
  const std::vector<Member>& members_of(Dwarf_Die record);
  std::string name_of(Dwarf_Die type, int depth = 0);
  void describe_record(Dwarf_Die record, DataType& described);

  DwarfIndex& dwarf_;
  // By the entry's place in memory.
  std::unordered_map<const void*, DataType> described_;
  std::unordered_map<const void*, std::vector<Member>> members_;
};

}  // namespace cairn::types
