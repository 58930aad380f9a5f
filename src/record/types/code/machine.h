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

struct Store {
  Value address;
  Value value;
  std::uint64_t size = 8;
};

struct State {
  std::array<Value, Processor::kMostRegisters> registers;
  std::vector<Store> memory;      // Words that were written or read.
  std::uint64_t unread = 0;       // A bit for each register whose value nothing has used yet.
  bool block_was_tested = false;  // The flags say that it is not null.

  std::optional<Value> word_at(Value address) const;
};

// What one instruction did.
struct Step {
  enum class Flow : std::uint8_t { next, jump, branch, call, leave, stop };
  Flow flow = Flow::stop;
  std::uint64_t next = 0;
  Image::Target target;  // Empty if it is computed.
  std::array<std::optional<Store>, 2>
      stores;  // The second is for an instruction that stores a pair.
  bool used_block = false;
  bool is_padding = false;
};

class Machine {
 public:
  explicit Machine(Image& image) : image_(image) {}

  Image& image() const { return image_; }
  const Processor& processor() const { return image_.processor(); }

  // Nothing is known of it, but where its stack is.
  State fresh_state();
  Value fresh_value(const Origin& origin = {});
  // What is true of a value that may be either.
  Value either(Value a, Value b);
  const Origin& origin_of(Value value) const {
    return origins_[static_cast<std::size_t>(value.unknown)];
  }

  // A call is left to the caller, who ends it with `return_from_call`.
  Step step(std::uint64_t address, State& state) { return processor().step(*this, address, state); }
  void return_from_call(State& state);

 private:
  Image& image_;
  std::vector<Origin> origins_ = {{}, {.is_in_block = true}, {}};
};

Value times(Value value, std::uint64_t factor);

// What the instructions of any processor do with values. It lasts for one step.
class Executor {
 protected:
  Executor(Machine& machine, State& state) : machine_(machine), state_(state) {}

  Value sum(Value a, Value b);
  Value product(Value a, Value b);
  // A bitwise or. clang adds this way, when it knows that the bits are clear.
  Value with_bits(Value value, std::uint64_t bits);
  // The low 32 bits of a count are still that count, but those of a pointer are no pointer.
  Value low_half(Value value);

  // A register that is not followed has a number from the processor's count on.
  Value read_register(std::size_t number);
  void write_register(std::size_t number, Value value);
  Value load(Value address);
  void store(const Store& store);

  Machine& machine_;
  State& state_;
  Step step_;

 private:
  Value noted(Value value);
};

}  // namespace cairn::types
