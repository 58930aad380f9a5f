#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <string>
#include <string_view>

#include "profile/ids.h"

namespace cairn {

// Holds each distinct string once. Views stay valid while the table lives, even if it moves.
class StringTable {
 public:
  StringTable() { intern(""); }
  StringTable(const StringTable& other);
  StringTable(StringTable&&) = default;
  StringTable& operator=(const StringTable& other) { return *this = StringTable(other); }
  StringTable& operator=(StringTable&&) = default;
  ~StringTable() = default;

  StringId intern(std::string_view text);
  std::string_view operator[](StringId id) const { return texts_[index_of(id)]; }
  std::size_t size() const { return texts_.size(); }

  bool operator==(const StringTable& other) const { return texts_ == other.texts_; }

 private:
  std::deque<std::string> texts_;
  tsl::robin_map<std::string_view, StringId, std::hash<std::string_view>, std::equal_to<>,
                 std::allocator<std::pair<std::string_view, StringId>>, /*StoreHash=*/true>
      ids_;
};

}  // namespace cairn
