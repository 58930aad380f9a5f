#include "guest/session/session_link.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "guest/base/own_memory.h"
#include "ledger/shared_word.h"

namespace cairn::guest {

bool SessionLink::connect(const char* folder) {
  if (folder == nullptr || std::strlen(folder) >= folder_.size()) return false;
  std::memcpy(folder_.data(), folder, std::strlen(folder) + 1);

  const long file = open_in_folder(ledger::kSessionFileName, 0);
  if (file < 0) return false;
  auto* const session = reinterpret_cast<ledger::Session*>(reserve_guarded(sizeof *session_));
  const bool is_mapped =
      session != nullptr && sys(SYS_mmap, session, sizeof *session, PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_FIXED, file, 0) >= 0;
  sys(SYS_close, file);
  if (!is_mapped || session->magic != ledger::kLayoutMagic) {
    unmap(session, 1);
    return false;
  }
  session_ = session;
  settings_ = session->settings;
  return true;
}

void SessionLink::disconnect() { unmap(std::exchange(session_, nullptr), 1); }

long SessionLink::open_in_folder(const char* name, int flags) const {
  const long folder = sys(SYS_openat, AT_FDCWD, folder_.data(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return folder;
  const long file = sys(SYS_openat, folder, name, flags | O_RDWR | O_CLOEXEC | O_NOFOLLOW, 0600);
  sys(SYS_close, folder);
  return file;
}

bool SessionLink::is_launcher_alive() const {
  return std::ranges::any_of(session_->launcher_locks, [](const pthread_mutex_t& launcher_lock) {
    return (ledger::load(launcher_lock.__data.__lock) & FUTEX_TID_MASK) != 0;
  });
}

void SessionLink::wake_launcher() const {
  ledger::increment(session_->wake_count);
  futex_wake(session_->wake_count);
}

void SessionLink::await_notices_read(std::uint32_t count) const {
  constexpr std::uint64_t kTimeoutNanoseconds = 1'000'000'000;
  const std::uint64_t since = monotonic_nanoseconds();
  wake_launcher();
  for (int tries = 0; tries < 1000 && is_launcher_alive(); ++tries) {
    const std::uint32_t read = ledger::load(session_->notices_read);
    if (static_cast<std::int32_t>(read - count) >= 0 ||
        monotonic_nanoseconds() - since > kTimeoutNanoseconds) {
      return;
    }
    futex_wait(session_->notices_read, read, 100);
  }
}

void SessionLink::post(ledger::Notice::Kind kind, long pid, std::uint32_t value,
                       const char* program, const ledger::ExitReport& report) const {
  // If the ring has overflowed despite the waits, the launcher is stopped, and waiting is in vain.
  const std::uint32_t written = ledger::load(session_->notices_written);
  const std::uint32_t unread = written - ledger::load(session_->notices_read);
  constexpr std::uint32_t kMostWaits = 8;
  if (unread - session_->notices.size() / 2 < kMostWaits) await_notices_read(written);

  const std::uint32_t number = ledger::increment(session_->notices_written);
  ledger::Notice& notice = session_->notices[number % session_->notices.size()];
  notice.kind = kind;
  notice.pid = static_cast<std::uint32_t>(pid);
  notice.value = value;
  notice.report = report;
  notice.nanoseconds = monotonic_nanoseconds();
  const std::size_t bytes = std::strlen(program) + 1;
  const std::size_t kept = std::min(bytes, notice.program.size());
  std::memcpy(notice.program.data(), program + bytes - kept, kept);
  ledger::publish(notice.serial, number + 1);
  if ((number + 1) % (session_->notices.size() / 8) == 0) wake_launcher();
}

}  // namespace cairn::guest
