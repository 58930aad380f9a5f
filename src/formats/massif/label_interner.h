#pragma once

#include <string_view>

#include "profile/string_table.h"

namespace cairn {

// Trees repeat their stacks, so a label is mostly followed by the one that followed it last time.
// Trying that first saves the hashing and most of the cache misses.
class LabelInterner {
 public:
  explicit LabelInterner(StringTable& strings) : strings_(strings) {}

  StringId intern(std::string_view label) {
    followers_.resize(strings_.size());
    Follower& follower = followers_[last_];
    if (follower.text != label) {
      follower.id = strings_.intern(label);
      follower.text = strings_[follower.id];
    }
    return last_ = follower.id;
  }

 private:
  struct Follower {
    StringId id = StringId::empty;
    std::string_view text;
  };

  StringTable& strings_;
  Table<StringId, Follower> followers_;
  StringId last_ = StringId::empty;
};

}  // namespace cairn
