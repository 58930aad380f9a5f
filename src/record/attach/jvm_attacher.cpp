#include "record/attach/jvm_attacher.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>
#include <utility>

#include "base/own_files.h"
#include "ledger/shared_word.h"
#include "record/attach/library_loading.h"
#include "record/ledger_reader/folder_access.h"
#include "record/session/recording_reader.h"

namespace cairn {
namespace {

constexpr const char* kAgentFileName = "libcairn-jvm.so";

template <class Test>
bool becomes_true_within(int seconds, const Test& test) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  while (!test()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

bool file_has(const std::filesystem::path& path, std::string_view text) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.view().find(text) != std::string_view::npos;
}

// A JVM listens on a socket in its /tmp. It begins to when it gets SIGQUIT and finds a trigger
// file.
class JvmAttacher : public Attacher {
 public:
  explicit JvmAttacher(const Target& target)
      : target_(target),
        status_(target.folder()),
        temporary_(open_folder_in(target.folder() / "root", "tmp")) {
    const RemoteMappings mappings = mappings_in(target.folder());
    const auto has = [&](std::string_view name) {
      return std::ranges::any_of(mappings, [&](const RemoteMapping& mapping) {
        return mapping.path.find(name) != std::string::npos;
      });
    };
    if (!has("/libjvm.so") || has("/libj9vm")) {
      throw Error("process {} is not a HotSpot JVM; for its native heap, leave out --jvm",
                  target.pid());
    }
    if (has(kAgentFileName) && is_recorded()) throw AlreadyRecorded(target.pid());
    for (const char* words : {"cmdline", "environ"}) {
      // SIGQUIT would make it print its threads.
      if (file_has(target.folder() / words, "-XX:+DisableAttachMechanism")) {
        throw Error(
            "process {} has -XX:+DisableAttachMechanism; start it without, or with cairn run --jvm",
            target.pid());
      }
    }
    if (!temporary_)
      throw Error("cannot open the /tmp of process {}: {}", target.pid(), std::strerror(errno));
  }

  void attach(const RecordingFolder& folder) override {
    folder_ = &folder;
    const std::string agent = agent_for(folder);
    Descriptor socket = connect();
    if (!socket) socket = start_listener();
    const std::string answer = ask(
        socket, {"load", agent, "true", ledger::kRecordingOption + folder.inner_path().string()});
    if (ledger::load(folder.session().ledgers_ready) == 0) {
      throw Error(
          "process {} did not take cairn's agent, which needs JDK 11 or later, no other allocation "
          "profiler, and no -XX:-EnableDynamicAgentLoading; it answered: {}",
          target_.pid(), answer);
    }
  }

  // The agent has a thread that waits for this, or for cairn to be killed.
  std::vector<std::string> detach(Collector& collector) override {
    ledger::publish(folder_->session().is_over, 1);
    const bool has_left = becomes_true_within(30, [&] {
      collector.poll();
      return !collector.has_processes();
    });
    if (has_left) return {};
    return {
        fmt::format("process {} has not finished its last collection; it will let go of the "
                    "recording by itself",
                    target_.pid())};
  }

 private:
  bool is_recorded() const {
    try {
      return RecordingReader::of_process(target_.pid()).has_launcher();
    } catch (const Error&) {
      return false;
    }
  }

  // The JVM keeps every file that it has loaded, so a copy is made only if it cannot read cairn's.
  std::string agent_for(const RecordingFolder& folder) {
    if (!folder.is_foreign()) return guest_library(kAgentFileName);
    return agent_.emplace(kAgentFileName, target_, folder).inner_folder() / kAgentFileName;
  }

  // The process could have put a link to another's socket there, so the peer is checked too.
  Descriptor connect() const {
    const std::string name = fmt::format(".java_pid{}", target_.inner_pid());
    const Descriptor file(
        ::openat(temporary_.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (struct stat status{}; ::fstat(file.get(), &status) != 0 || !S_ISSOCK(status.st_mode))
      return {};
    sockaddr_un address{AF_UNIX};
    path_through(file).native().copy(address.sun_path, sizeof address.sun_path - 1);
    Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    constexpr timeval kPatience{30, 0};
    ucred peer{};
    socklen_t size = sizeof peer;
    const bool is_connected =
        ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof kPatience) == 0 &&
        ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof kPatience) == 0 &&
        ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
        ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    return is_connected && std::cmp_equal(peer.pid, target_.pid()) ? std::move(socket)
                                                                   : Descriptor();
  }

  Descriptor start_listener() const {
    if ((status_.number("SigCgt", 16) >> (SIGQUIT - 1) & 1) == 0) {
      throw Error(
          "process {} does not handle SIGQUIT, which would kill it; if it is just starting, try "
          "again",
          target_.pid());
    }
    const std::string trigger = fmt::format(".attach_pid{}", target_.inner_pid());
    const ActingUser user(static_cast<uid_t>(status_.number("Uid")),
                          static_cast<gid_t>(status_.number("Gid")));
    if (::mknodat(temporary_.get(), trigger.c_str(), S_IFREG | 0600, 0) != 0 && errno != EEXIST) {
      throw Error("cannot write to the /tmp of process {}: {}", target_.pid(),
                  std::strerror(errno));
    }
    Descriptor socket;
    const bool is_sent = ::kill(static_cast<pid_t>(target_.pid()), SIGQUIT) == 0;
    const int error = errno;
    if (is_sent) becomes_true_within(5, [&] { return static_cast<bool>(socket = connect()); });
    ::unlinkat(temporary_.get(), trigger.c_str(), 0);
    if (!is_sent)
      throw Error("cannot signal process {}: {}; run cairn as its user", target_.pid(),
                  std::strerror(error));
    if (!socket) {
      throw Error(
          "process {} did not open its attach socket within 5 s; was it deleted from /tmp, or is "
          "attaching turned off?",
          target_.pid());
    }
    return socket;
  }

  // Version 1 of the protocol: a command and three arguments, each ended by a NUL.
  std::string ask(const Descriptor& socket, const std::array<std::string, 4>& words) const {
    std::string request = {'1', '\0'};
    for (const std::string& word : words) request += word + '\0';
    if (::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request)) {
      throw Error("cannot talk to process {}: {}", target_.pid(), std::strerror(errno));
    }
    std::string answer(1000, '\0');
    answer.resize(static_cast<std::size_t>(
        std::max<ssize_t>(::recv(socket.get(), answer.data(), answer.size(), MSG_WAITALL), 0)));
    std::ranges::replace(answer, '\n', ' ');
    return answer;
  }

  const Target& target_;
  ProcStatus status_;
  Descriptor temporary_;
  std::optional<GuestLibraryCopy> agent_;
  const RecordingFolder* folder_ = nullptr;
};

}  // namespace

std::unique_ptr<Attacher> make_jvm_attacher(const Target& target) {
  return std::make_unique<JvmAttacher>(target);
}

}  // namespace cairn
