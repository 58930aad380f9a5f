#pragma once

#include "ledger/rows.h"

namespace cairn::guest {

// Hands every event to the launcher, in order, and waits if the launcher falls behind.
class Journal {
 public:
  void start();
  bool is_on() const { return is_on_; }
  void write(ledger::Event::Kind kind, std::uint64_t address, std::uint64_t size,
             std::uint32_t site);

 private:
  bool wait_for_room();

  bool is_on_ = false;
  std::uint32_t room_ends_ = 0;
};

}  // namespace cairn::guest
