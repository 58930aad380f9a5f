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
  };

  // The entry with these keys, or the empty one where it belongs.
  [[gnu::always_inline]] Entry& slot(Path from, std::uint64_t key, std::uint64_t shape) const {
    const std::uint64_t hash = (key + shape + (std::uint64_t{from} << 36)) * 0x9e3779b97f4a7c15;
    for (std::size_t index = hash >> shift_;; index = (index + 1) & (capacity_ - 1)) {
      Entry& entry = entries_[index];
      if (((entry.key ^ key) | (entry.shape ^ shape) | (entry.from ^ from)) == 0 ||
          entry.value == 0) {
        return entry;
      }
    }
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
  Entry* entries_ = nullptr;
  std::size_t capacity_ = 0;
  unsigned shift_ = 0;
  std::size_t count_ = 0;
  Path last_path_ = kRoot;
};

}  // namespace cairn::guest::python
