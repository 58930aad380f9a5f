#include "launch/notice_reader.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <utility>

#include "launch/recording_folder.h"
#include "ledger/shared_word.h"

namespace cairn {

std::vector<ledger::Notice> NoticeReader::read(const ledger::Session& session) {
  const auto capacity = static_cast<std::uint32_t>(session.notices.size());
  const std::uint32_t written = ledger::load(session.notices_written);
  if (written - next_ > capacity) {
    has_lost_any_ = true;
    next_ = written - capacity;
  }
  std::vector<std::uint32_t> numbers = std::exchange(unfinished_, {});
  while (next_ != written) numbers.push_back(next_++);

  std::vector<ledger::Notice> notices;
  for (const std::uint32_t number : numbers) {
    const ledger::Notice& notice = session.notices[number % capacity];
    if (written - number > capacity) {
      has_lost_any_ = true;
    } else if (ledger::load(notice.serial) != number + 1) {
      unfinished_.push_back(number);
    } else {
      notices.push_back(notice);
      // A seccomp filter may deny its writer the time.
      if (notice.nanoseconds == 0) notices.back().nanoseconds = monotonic_nanoseconds();
    }
  }
  return notices;
}

void NoticeReader::acknowledge(ledger::Session& session) const {
  if (ledger::load(session.notices_read) == next_) return;
  ledger::publish(session.notices_read, next_);
  // If this fails, they wake by their own timeout.
  ::syscall(SYS_futex, &session.notices_read, FUTEX_WAKE, INT_MAX);
}

}  // namespace cairn
