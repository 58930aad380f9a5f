#pragma once

// A new block has no type yet, and its event cannot wait for one. So blocks are kept apart by what
// predicts their type: the instruction, the C function that asked, and if need be the size. Each
// block's real type is read at the thread's next call, and a site has a type for as long as all its
// blocks agree.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "guest/base/system.h"
#include "guest/python/layout.h"
#include "ledger/shared_word.h"

namespace cairn::guest::python {

// What a site's blocks have been so far: a type, and where in a block the pointer to it lies.
class TypeGuess {
 public:
  // The site has no type, so its blocks need no checking.
  constexpr TypeGuess() = default;
  // An object begins 0, 16 or 32 bytes into its block.
  TypeGuess(std::uintptr_t type, unsigned object_offset) : bits_(type | object_offset / 16) {}
  // No block has been seen.
  static TypeGuess pending() { return {kNoType, 0}; }

  bool needs_check() const { return bits_ != 0; }
  std::uintptr_t type() const { return bits_ & ~std::uintptr_t{3}; }
  unsigned pointer_offset() const { return (bits_ & 3) * 16 + kObjectType; }

 private:
  static constexpr std::uintptr_t kNoType = 0xffff'ffff'0000'fffc;

  std::uintptr_t bits_ = 0;
};

// Marks the C functions that have made objects of several types, by a hash of the call's address.
inline constinit std::array<std::uint8_t, 4096> is_generic_caller{};

[[gnu::always_inline]] inline std::uint8_t& generic_flag_of(std::uintptr_t caller) {
  return is_generic_caller[(caller ^ caller >> 12) % is_generic_caller.size()];
}

// All that predicts an object's type besides the instruction. It is never 0.
[[gnu::always_inline]] inline std::uint64_t shape_of(std::uintptr_t caller, std::size_t size) {
  const std::uint64_t mask = -std::uint64_t{generic_flag_of(caller)};
  return caller << 16 | (std::min(size, kLargestSmallBlock + 1) & mask);
}

// The block whose type is read at the next call.
struct NewestObject {
  const std::uintptr_t* type_pointer = nullptr;
  std::uintptr_t expected_type = 0;
  std::uintptr_t block = 0;
  std::size_t size = 0;
};
inline constinit thread_local NewestObject newest_object;
// That of the thread which made the latest call. Any other thread's block may have been freed.
inline constinit const NewestObject* valid_newest_object = nullptr;

inline void forget_newest_object() { ledger::publish(valid_newest_object, nullptr); }

// What Python's debug allocator fills new blocks with.
inline constexpr std::uintptr_t kUnwrittenWord = 0xcdcd'cdcd'cdcd'cdcd;

enum class Content : bool { uninitialized, defined };

[[gnu::always_inline]] inline void watch_object(std::uintptr_t block, std::size_t size,
                                                Content content, TypeGuess guess) {
  if (!guess.needs_check() || size < 16) return;
  if (content == Content::uninitialized) {
    // An earlier object's type must not be taken for this one's.
    auto* const words = reinterpret_cast<std::uintptr_t*>(block);
    const std::size_t last = (size / 8 - 2) | 1;
    words[1] = kUnwrittenWord;
    words[std::min<std::size_t>(3, last)] = kUnwrittenWord;
    words[std::min<std::size_t>(5, last)] = kUnwrittenWord;
  }
  const std::size_t offset = guess.pointer_offset() + 8 <= size ? guess.pointer_offset() : 0;
  newest_object = {reinterpret_cast<const std::uintptr_t*>(block + offset), guess.type(), block,
                   size};
}

// For a newest object that is not of the expected type.
void learn_newest_type();

// At the start of each call of Python's allocators.
[[gnu::always_inline]] inline void check_newest_object() {
  const std::uintptr_t* const pointer = std::exchange(newest_object.type_pointer, nullptr);
  if (ledger::load(valid_newest_object) != &newest_object) [[unlikely]] {
    ledger::publish(valid_newest_object, &newest_object);
  } else if (pointer != nullptr && *pointer != newest_object.expected_type) [[unlikely]] {
    learn_newest_type();
  }
}

}  // namespace cairn::guest::python
