#include "guest/jvm/recording.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "base/error.h"
#include "base/plain_text.h"
#include "guest/base/system.h"
#include "ledger/timeline.h"

namespace cairn::jvm {
namespace {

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

bool start_ledger(LedgerFile& file, std::string_view command) {
  if (!file.start_empty(ledger::Kind::java_objects) ||
      !file.append_text(command, file.header().command))
    return false;
  file.header().start_nanoseconds = guest::monotonic_nanoseconds();
  ledger::PointWriter timeline(file);
  timeline.add_point({});
  return timeline.commit();
}

}  // namespace

ledger::Text add_text(LedgerFile& file, std::string_view text) {
  ledger::Text added{};
  require_room(file.append_text(text, added));
  return added;
}

void add_warning(LedgerFile& file, std::string_view clause, bool is_loss) {
  require_room(file.append(ledger::kWarnings, ledger::Warning{add_text(file, clause), is_loss}));
}

bool join_recording(const std::string& folder, guest::SessionLink& session, LedgerFile& file) {
  if (!session.connect(folder.c_str())) {
    std::fprintf(stderr,
                 "cairn: this JVM is not recorded: the recording in %s is over, or out of reach\n",
                 printable(folder).c_str());
    return false;
  }
  const bool reaches_children = pass_option_to_children();
  ledger::StopReason failure = file.create(session);
  if (failure == ledger::StopReason::none && !start_ledger(file, own_command(folder))) {
    failure = file.stop_reason();
  }
  if (failure != ledger::StopReason::none) {
    session.post(ledger::Notice::Kind::unrecorded, ::getpid(), static_cast<std::uint32_t>(failure),
                 "a JVM");
    return false;
  }
  file.take_over();
  file.announce(session);
  session.wake_launcher();
  if (!reaches_children) {
    add_warning(file, "the JVMs that it starts are not recorded, for lack of memory", true);
  }
  return true;
}

void open_private_ledger(const ledger::Settings& settings, LedgerFile& file) {
  if (file.create_private(settings) != ledger::StopReason::none || !start_ledger(file, "")) {
    throw Error("there is no memory for the agent's tables (ulimit -v or -f?)");
  }
}

}  // namespace cairn::jvm
