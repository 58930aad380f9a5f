#pragma once

#include <cstdint>
#include <span>

#include "guest/session/ledger_file.h"

namespace cairn::guest {

// What a process has from its ancestors by fork, and what it passes on, at a cost that follows what
// changed and not what is held.
//
// The shadow is inherited, so a site keeps its number in all descendants, and each numbers its own
// sites on from its parent's. A ledger has rows only for its own sites, and for inherited ones that
// differ from the shared holdings: a list in a file of its own, which many children refer to.
class Inheritance {
 public:
  // For a ledger that starts empty.
  void start_empty();
  void release();

  // How many whole stacks the ledger may have.
  std::uint64_t max_stacks() const { return max_stacks_; }
  // Returns its number, or 0 if recording has stopped.
  std::uint32_t add_own_site(std::uint32_t node, std::uint32_t thread) const;
  bool has_site(std::uint32_t site) const;

  // The ledger's row for a site's number. 0 for 0, or if recording has stopped.
  [[gnu::always_inline]] std::uint32_t row_of(std::uint32_t site) {
    if (site > last_inherited_site_) [[likely]] {
      return site - last_inherited_site_;
    }
    return row_of_inherited(site);
  }

  [[gnu::always_inline]] bool ensure_row(std::uint32_t site) {
    return __builtin_expect(site > last_inherited_site_, 1) || site == 0 ||
           row_of_inherited(site) != 0;
  }

  // In the parent, while its sites are of one moment: notes what they hold, and names the child's
  // sources in its ledger. False if there is no room.
  bool pass_on(LedgerFile& child);

  // In the child, once the recorder has that ledger. `parents_sites` is how many rows the parent's
  // had, at the fork or since. False if there is no room.
  bool take_over(std::uint32_t parents_sites);
  // Also in the child, before it starts: it has so much more of a site than was passed on.
  bool add_holding(std::uint32_t site, ledger::Count added);

 private:
  std::uint32_t row_of_inherited(std::uint32_t site);
  bool list_changes();
  bool share_changes();
  const LedgerFile& childrens_holdings() const { return newer_.is_open() ? newer_ : own_; }

  std::uint32_t last_inherited_site_ = 0;
  std::uint64_t max_stacks_ = 0;
  std::uint32_t* rows_ = nullptr;  // By the number of an inherited site.

  LedgerFile own_;         // The shared holdings that this process's ledger goes on top of.
  LedgerFile newer_;       // Those that its children get instead, if it has written any.
  LedgerFile unfinished_;  // Too large for the stack.
  // By how much each site differed from the children's holdings at the last fork.
  std::span<ledger::Change> changes_;
  std::size_t change_capacity_ = 0;
  std::size_t changes_passed_on_ = 0;  // To all children of those holdings.
};

}  // namespace cairn::guest
