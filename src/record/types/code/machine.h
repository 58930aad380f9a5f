#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "record/types/code/image.h"

// Runs machine code on values that are not known, to see where they go.
namespace cairn::types {

enum class Unknown : std::uint32_t { none, block, stack };

// unknown * factor + offset, or just the offset. Arithmetic wraps.
struct Value {
  Unknown unknown = Unknown::none;
  std::uint64_t offset = 0;
  std::uint64_t factor = 1;

  bool is_constant() const { return unknown == Unknown::none; }
  Value operator+(std::uint64_t more) const { return {unknown, offset + more, factor}; }
  bool operator==(const Value&) const = default;
};
inline constexpr Value kBlock{Unknown::block};

// Where an unknown came from.
struct Origin {
  enum class Kind : std::uint8_t { opaque, loaded, sum };
  Kind kind = Kind::opaque;
  bool is_in_block = false;
  std::array<Value, 2> from;  // The address that it was loaded from, or the terms of the sum.
};

// The general registers by their DWARF numbers, then the low halves of the vector registers.
namespace reg {
inline constexpr std::size_t kResult = 0, kFramePointer = 6, kStackPointer = 7;
inline constexpr std::size_t kGeneralCount = 16, kCount = 32;
inline constexpr std::array<std::size_t, 6> kArguments = {5, 4, 1, 2, 8, 9};
inline constexpr std::array<std::size_t, 6> kPreserved = {3, 6, 12, 13, 14, 15};
}  // namespace reg

struct Store {
  Value address;
  Value value;
  std::uint64_t size = 8;
};

struct State {
  std::array<Value, reg::kCount> registers;
  std::vector<Store> memory;      // Words that were written or read.
  std::uint32_t unread = 0;       // A bit for each register whose value nothing has used yet.
  bool block_was_tested = false;  // The flags say that it is not null.

  std::optional<Value> word_at(Value address) const;
};

// What one instruction did.
struct Step {
  enum class Flow : std::uint8_t { next, jump, branch, call, leave, stop };
  Flow flow = Flow::stop;
  std::uint64_t next = 0;
  Image::Target target;  // Empty if it is computed.
  std::optional<Store> store;
  bool used_block = false;
  bool is_padding = false;
};

class Machine {
 public:
  explicit Machine(Image& image) : image_(image) {}

  // Nothing is known of it, but where its stack is.
  State fresh_state();
  Value fresh_value(const Origin& origin = {});
  // What is true of a value that may be either.
  Value either(Value a, Value b);
  const Origin& origin_of(Value value) const {
    return origins_[static_cast<std::size_t>(value.unknown)];
  }

  // A call is left to the caller, who ends it with `return_from_call`.
  Step step(std::uint64_t address, State& state);
  void return_from_call(State& state);

 private:
  class Executor;

  Image& image_;
  std::vector<Origin> origins_ = {{}, {.is_in_block = true}, {}};
};

}  // namespace cairn::types
