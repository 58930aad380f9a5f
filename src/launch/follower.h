#pragma once

#include "launch/reading/ledger_reader.h"
#include "profile/process.h"

namespace cairn {

// What a command does with the ledgers of a recording. It deals with DamagedLedger itself.
class Follower {
 public:
  virtual ~Follower() = default;

  // For each ledger in use, at every tick and whenever a process asks. Its pid may still be 0.
  virtual void poll(LedgerReader& /*ledger*/) {}

  // Once for each ledger, before it is put away; a parent's may come after its child's. If the
  // ending is unknown, the process did not leave through libc, and was most likely killed.
  virtual void finish(LedgerReader& ledger, Ending ending, std::uint64_t end_nanoseconds) = 0;

  // Instead, for a ledger that was made for a fork that failed.
  virtual void discard(const LedgerReader& /*ledger*/) {}
};

}  // namespace cairn
