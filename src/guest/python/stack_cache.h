#pragma once

#include <cstddef>
#include <cstdint>

#include "guest/python/object_types.h"

namespace cairn::guest::python {

// One thread's trie of the interpreter's stacks, as a hash table of its edges. Keys are compared in
// full, so a hit is exact.
class StackCache {
 public:
  // A stack's number in this cache.
  using Path = std::uint32_t;
  static constexpr Path kNoPath = 0;
  static constexpr Path kRoot = 1;

  struct Entry {
    std::uint64_t key;
    std::uint64_t shape;  // 0 for an edge to another path. Otherwise it leads to a site.
    Path from;
    std::uint32_t value;  // The path or the site; 0 in an empty entry.
    union {
      std::uint32_t frame = 0;  // Of an edge to a path.
      TypeGuess type;
    };

    bool has(Path wanted_from, std::uint64_t wanted_key, std::uint64_t wanted_shape) const {
      return key == wanted_key && shape == wanted_shape && from == wanted_from;
    }
  };

  // The entry with these keys, or the empty one where it belongs.
  [[gnu::always_inline]] Entry& slot(Path from, std::uint64_t key, std::uint64_t shape) const {
    for (std::size_t index = home_of(from, key, shape);; index = (index + 1) & (capacity_ - 1)) {
      Entry& entry = entries_[index];
      if (entry.has(from, key, shape) || entry.value == 0) return entry;
    }
  }

  // The entry if it is in the first place to look, and else null.
  [[gnu::always_inline]] Entry* find_at_home(Path from, std::uint64_t key,
                                             std::uint64_t shape) const {
    Entry& home = entries_[home_of(from, key, shape)];
    return home.has(from, key, shape) ? &home : nullptr;
  }

  // The entry, or null. It changes places with the one in its home, so that the entries in use are
  // found at the first try.
  [[gnu::always_inline]] Entry* find_and_promote(Path from, std::uint64_t key,
                                                 std::uint64_t shape) {
    Entry& home = entries_[home_of(from, key, shape)];
    return __builtin_expect(home.has(from, key, shape), 1) ? &home
                                                           : promote(home, from, key, shape);
  }

  // Call it after filling an empty slot.
  void count_added() { ++count_; }
  Path new_path() { return ++last_path_; }

  bool has_room_for(std::size_t added) const { return count_ + added <= capacity_ / 2; }
  // Moves the entries to a larger table. False if it is as large as it gets, or there is no memory.
  bool grow();
  void clear();
  void release();

 private:
  std::size_t home_of(Path from, std::uint64_t key, std::uint64_t shape) const {
    return (key + shape + (std::uint64_t{from} << 36)) * 0x9e3779b97f4a7c15 >> shift_;
  }
  Entry* promote(Entry& home, Path from, std::uint64_t key, std::uint64_t shape) const;

  Entry* entries_ = nullptr;
  std::size_t capacity_ = 0;
  unsigned shift_ = 0;
  std::size_t count_ = 0;
  Path last_path_ = kRoot;
};

}  // namespace cairn::guest::python
