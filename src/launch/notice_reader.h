#pragma once

#include <vector>

#include "ledger/session.h"

namespace cairn {

// Reads the session's ring of notices. It never waits: a writer may have been preempted or killed,
// and any process may have written over the ring.
class NoticeReader {
 public:
  // Those that have been completed since the last call. Each thread's come in order.
  std::vector<ledger::Notice> read(const ledger::Session& session);
  // Lets processes go on that wait for those to be read.
  void acknowledge(ledger::Session& session) const;

  bool has_lost_any() const { return has_lost_any_ || !unfinished_.empty(); }

 private:
  std::uint32_t next_ = 0;
  std::vector<std::uint32_t> unfinished_;
  bool has_lost_any_ = false;
};

}  // namespace cairn
