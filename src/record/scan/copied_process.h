#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ledger/heap_copy.h"
#include "record/ledger_reader/ledger_reader.h"
#include "record/proc/remote_process.h"

namespace cairn {

// A thread as it was when the copy was made.
struct CopiedThread {
  std::string name;
  std::uint64_t stack_begins = 0;  // The lowest address that it may be using.
  std::uint64_t thread_pointer = 0;
  std::vector<std::uint64_t> registers;
  // A coroutine's stack may be an array within the thread's, which then has live frames below it.
  bool may_be_on_coroutine = false;
};

// The copy of a recorded process that a scan reads. It dies with this, or with cairn.
// Its maker must have SIGCHLD blocked and not ignored, and must outlive it.
class CopiedProcess {
 public:
  // For a process whose recorder has asked. It goes on, whether or not this throws an Error. With
  // `while_stopped`, the copy is used up before that, and the result is null.
  static std::unique_ptr<CopiedProcess> on_request(
      LedgerReader& ledger, const std::function<void(CopiedProcess&)>& while_stopped = {});
  // For any that is running. Throws an Error.
  static std::unique_ptr<CopiedProcess> of_running(LedgerReader& ledger);

  CopiedProcess(const CopiedProcess&) = delete;
  CopiedProcess& operator=(const CopiedProcess&) = delete;
  ~CopiedProcess();

  const RemoteProcess& memory() const { return *copy_; }
  const ledger::Header& header() const { return header_; }
  const ledger::HeapCopy& facts() const { return facts_; }
  const std::vector<CopiedThread>& threads() const { return threads_; }
  std::uint64_t microseconds() const { return microseconds_; }
  // The resident parts of shared memory, which a copy does not get in its page tables.
  const std::vector<RemoteRange>& shared_ranges() const { return shared_ranges_; }
  // Whether a thread could not be stopped outside realloc.
  bool has_unlisted_blocks() const { return has_unlisted_blocks_; }

  // Waits for the copy's list, and gives it by rising address. No two of the blocks overlap.
  // `facts` then has all its fields. Throws an Error.
  std::vector<ledger::ListedBlock> read_blocks();

 private:
  class Stop;

  CopiedProcess(const ledger::Header& header, const RemoteProcess& original);
  void find(const RemoteProcess& original, std::int64_t result, std::uint32_t caller);
  void adopt();

  ledger::Header header_;
  ledger::HeapCopy facts_{};
  std::uint64_t microseconds_;
  std::vector<CopiedThread> threads_;
  std::vector<RemoteRange> shared_ranges_;
  bool has_unlisted_blocks_ = false;
  std::uint32_t pid_ = 0;
  std::optional<RemoteProcess> copy_;
};

}  // namespace cairn
