#include "agent/recording.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cstdlib>
#include <fstream>

#include "base/plain_text.h"

namespace cairn::jvm {
namespace {

// It stays mapped, which is how `cairn top` finds the recording.
ledger::Session* map_session(const std::filesystem::path& folder) {
  const Descriptor file(
      ::open((folder / ledger::kSessionFileName).c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
  struct stat status {};
  if (::fstat(file.get(), &status) != 0 || status.st_size != sizeof(ledger::Session))
    return nullptr;
  void* const mapping =
      ::mmap(nullptr, sizeof(ledger::Session), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  auto* const session = static_cast<ledger::Session*>(mapping);
  return mapping != MAP_FAILED && session->magic == ledger::kLayoutMagic ? session : nullptr;
}

// Without the option that cairn added.
std::string own_command(const std::string& folder) {
  std::ifstream words("/proc/self/cmdline");
  std::string command;
  for (std::string word; std::getline(words, word, '\0');) {
    if (!word.ends_with(ledger::kRecordingOption + folder)) command += word + '\0';
  }
  return command;
}

// Returns false on failure.
bool pass_option_to_children() {
  const char* const option = std::getenv(ledger::kChildOptionVariable);
  if (option == nullptr) return true;
  const char* const others = std::getenv("JAVA_TOOL_OPTIONS");
  const std::string all = others == nullptr ? option : fmt::format("{} {}", option, others);
  return ::setenv("JAVA_TOOL_OPTIONS", all.c_str(), 1) == 0 &&
         ::unsetenv(ledger::kChildOptionVariable) == 0;
}

void post_absence(ledger::Session& session, ledger::Trouble trouble) {
  const std::uint32_t number = ledger::increment(session.notices_written);
  ledger::Notice& notice = session.notices[number % session.notices.size()];
  notice = {ledger::Notice::Kind::unrecorded,    static_cast<std::uint32_t>(::getpid()),
            static_cast<std::uint32_t>(trouble), 0,
            session.start_nanoseconds,           {"a JVM"}};
  ledger::publish(notice.serial, number + 1);
}

ledger::Trouble create_ledger(const std::filesystem::path& folder, ledger::Session& session,
                              Recording& recording) {
  const std::uint32_t number = ledger::increment(session.ledgers_numbered) + 1;
  const Descriptor file(::open((folder / std::to_string(number)).c_str(),
                               O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return errno == ENOSPC ? ledger::Trouble::no_space : ledger::Trouble::no_ledger;
  // cairn must be able to read it whatever the program's umask, and takes the lock as a sign of
  // life.
  if (::fchmod(file.get(), 0600) != 0 || TEMP_FAILURE_RETRY(::flock(file.get(), LOCK_EX)) != 0) {
    return ledger::Trouble::no_ledger;
  }
  try {
    auto books = std::make_unique<JavaLedger>(recording.settings, file);
    ledger::Header& header = books->header();
    header.command = books->add_text(own_command(folder));
    std::error_code unknown;  // Then only absolute paths count as naming files.
    header.working_directory = books->add_text(std::filesystem::current_path(unknown).string());
    header.parent_pid = static_cast<std::uint32_t>(::getppid());
    header.pid = static_cast<std::uint32_t>(::getpid());
    ledger::publish(header.magic, ledger::kLayoutMagic);
    recording.books = std::move(books);
  } catch (const NoSpace&) {
    return ledger::Trouble::no_space;
  } catch (const std::bad_alloc&) {
    return ledger::Trouble::no_memory;
  }
  ledger::increment(session.ledgers_ready);
  ledger::increment(session.doorbell);
  ::syscall(SYS_futex, &session.doorbell, FUTEX_WAKE, 1);  // Or else cairn's next tick.
  return ledger::Trouble::none;
}

}  // namespace

Recording join_recording(const std::filesystem::path& folder) {
  ledger::Session* const session = map_session(folder);
  if (session == nullptr) {
    std::fprintf(stderr,
                 "cairn: this JVM is not recorded: the recording in %s is over, or out of reach\n",
                 printable(folder.native()).c_str());
    return {};
  }
  Recording recording{session->settings};
  const ledger::Trouble trouble = create_ledger(folder, *session, recording);
  if (trouble != ledger::Trouble::none) post_absence(*session, trouble);
  if (!pass_option_to_children() && recording.books) {
    recording.books->add_warning("the JVMs that it starts are not recorded, for lack of memory",
                                 true);
  }
  return recording;
}

}  // namespace cairn::jvm
