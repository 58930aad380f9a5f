#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "record/symbols/module_names.h"
#include "record/types/code/machine.h"
#include "record/types/data/pointers.h"

namespace cairn::types {

// A loop that works at this offset of a block, and so much further on in its next round.
struct Stride {
  std::uint64_t first;
  std::uint64_t bytes;
};

// What one function does with a block, on every path through its code.
struct PointerUses {
  std::vector<Value> arguments;   // Of the call that gave it the block.
  std::vector<Pointer> pointers;  // Its own, and its declared result.
  std::vector<Pointer> callees_pointers;
  // What it had pointers to in branches that are gone, perhaps because they were merged with this.
  std::vector<const DataType*> vanished;
  std::vector<Stride> strides;
  std::uint64_t leading_count = 0;  // The first number written where new[] keeps its count.
  // That of the object that is built there. 0 if there is none, or if paths differ.
  std::uint64_t vtable = 0;
  bool has_several_classes = false;
  bool is_returned = false;
  bool is_returned_untyped = false;
  bool is_returned_moved = false;  // As an allocator does that puts a header first.
  bool is_kept = false;            // Stored outside the stack.
  bool is_carved = false;          // So is an untyped pointer past its start, as by an arena.
  bool points_into_itself = false;
};

// Follows blocks through the code of one module, whose names must outlive it and have a file.
class Tracker {
 public:
  Tracker(ModuleNames& names, const Processor& processor);
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;

  Image& image() { return image_; }
  // For a block that a call returns.
  const PointerUses& after_call(std::uint64_t return_address);

 private:
  class Walk;

  // For a block that a function gets in a register.
  const PointerUses& into_call(std::uint64_t function, std::size_t register_number);

  ModuleNames& names_;
  Image image_;
  std::optional<DataTypes> types_;
  std::optional<Variables> variables_;
  std::map<std::pair<std::uint64_t, std::size_t>, PointerUses>
      uses_by_call_;  // By address and register.
};

}  // namespace cairn::types
