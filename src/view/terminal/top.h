#pragma once

#include <deque>
#include <map>
#include <string>

#include "analysis/holders.h"
#include "profile/profile.h"
#include "view/text/screen.h"

namespace cairn {

struct TopOptions {
  bool colour = false;
  std::size_t width = 100;
  std::size_t height = 23;
};

// The live view of one process: who holds its memory now, and who has gained most of late.
class TopView {
 public:
  // The profile has one process. `identity` changes when that is another one than before.
  void update(Profile profile, std::uint32_t identity);

  const Profile& profile() const { return profile_; }
  Screen render(const TopOptions& options) const;

 private:
  // By a place's names, since each profile numbers them anew.
  struct Reading {
    std::uint64_t microseconds;
    std::map<std::string, Amount> held;
  };

  Holders holders_at(const Blame& blame, std::size_t snapshot) const;
  Reading reading_of(const Holders& holders, std::size_t snapshot) const;
  std::string key_of(const CodePlace& place) const;
  void find_growth();
  void show_heading(Screen& screen) const;

  Profile profile_;
  std::uint32_t identity_ = 0;
  std::deque<Reading> history_;  // From the start of the window in which growth is measured.
  Holders largest_;
  Holders growing_;  // Their amounts are what they gained.
  std::uint64_t gained_bytes_ = 0;
};

}  // namespace cairn
