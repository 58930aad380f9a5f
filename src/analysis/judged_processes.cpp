#include "analysis/judged_processes.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "analysis/blame.h"
#include "analysis/processes.h"
#include "analysis/totals.h"
#include "base/error.h"
#include "base/name_list.h"
#include "base/plain_text.h"

namespace cairn {
namespace {

enum class Role : std::uint8_t { launcher, system_program, own_program };

bool is_launcher_path(std::string_view path) {
  return (is_system_module(path) || path.find('/') == path.npos) &&
         is_any(file_name_of(path),
                {"sh", "dash", "bash", "zsh", "ksh", "busybox", "env", "timeout", "nice", "nohup",
                 "setsid", "sudo", "time", "xargs", "make"});
}

Role role_of(const Profile& profile, const Blame& blame, const Process& process) {
  if (profile.traits().type_language != Language::native) return Role::own_program;
  if (!process.command.empty() && is_launcher_path(process.command.front())) return Role::launcher;
  std::vector<bool> is_blamed(profile.modules.size());
  const auto note_blamed = [&](const Table<SiteId, Site>& sites) {
    for (const Site& site : sites) {
      const PlaceId place = blame[site.stack].blamed;
      if (blame.relevance(place) <= Relevance::runtime || profile.is_stand_in(site.stack)) continue;
      is_blamed[index_of(blame.places()[place].module)] = true;
    }
  };
  note_blamed(process.sites);
  if (process.shared) note_blamed(profile.shared_holdings[process.shared->index].sites);
  Role role = Role::system_program;
  for (const ModuleId id : profile.modules.ids()) {
    if (!is_blamed[index_of(id)]) continue;
    // Massif names a script, and not the shell that runs it.
    if (is_launcher_path(profile.modules[id].path)) return Role::launcher;
    if (!is_system_module(profile.modules[id].path)) role = Role::own_program;
  }
  return role;
}

std::string name_for_errors(const Process& process) {
  return process.command.empty() ? "the program" : printable(program_name_of(process));
}

std::vector<std::size_t> without_launchers(const Profile& profile) {
  const Blame blame(profile);
  std::vector<std::size_t> order = processes_by_peak(profile);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) {
    const Process& process = profile.processes[index];
    return process.peak_bounds ? process.peak_bounds->most : peak_bytes_of(process);
  });
  std::vector<std::size_t> judged;
  bool has_own = false;
  std::optional<std::size_t> largest_system;
  for (const std::size_t index : order) {
    const Role role = role_of(profile, blame, profile.processes[index]);
    has_own |= role == Role::own_program;
    if (role == Role::system_program && !largest_system) largest_system = index;
    if (role == Role::own_program || (role == Role::system_program && index == order.front())) {
      judged.push_back(index);
    }
  }
  if (has_own || !judged.empty()) return judged;
  if (largest_system) return {order.front(), *largest_system};
  throw Error(
      "it has only {0}, and not a program that this started. Record the program itself, or its "
      "children too; to judge {0} all the same, add --process='#{1}'",
      name_for_errors(profile.processes[order.front()]), order.front() + 1);
}

// Empty if it was not recorded.
std::string_view parents_program(const Profile& profile, const Process& process) {
  std::string_view program;
  for (const Process& other : profile.processes) {
    if (other.pid == process.parent_pid && other.start_microseconds <= process.start_microseconds &&
        !other.command.empty()) {
      program = other.command.front();
    }
  }
  return program;
}

void require_an_end(const Profile& profile, const Process& process, bool is_main) {
  const auto [kind, code] = process.ending;
  const std::string name = name_for_errors(process);
  if (kind == Ending::Kind::running) throw Error("it is cut short: {} was still running", name);
  if (kind == Ending::Kind::unknown && is_recorded(process)) {
    throw Error("it is cut short: {} did not exit, and how it ended is not known", name);
  }
  // A program uses these signals to tell its helpers that the work is done. From a shell or from
  // `timeout`, they have cut the process short.
  const bool was_dismissed =
      !is_main && (code == SIGPIPE || ((code == SIGTERM || code == SIGINT || code == SIGHUP) &&
                                       !is_launcher_path(parents_program(profile, process))));
  if (kind == Ending::Kind::killed && !was_dismissed) {
    throw Error("it is cut short: {} was killed by signal {}{}", name, code,
                code == SIGTERM ? ". If it is meant to end that way, add --allow-sigterm" : "");
  }
  if (kind == Ending::Kind::exited && (code == 126 || code == 127) && is_main) {
    throw Error("{} exited with status {}, so the real program did not start", name, code);
  }
}

// The user's program may have died before it allocated anything, or anything that a filter keeps.
bool is_own_executable(const Process& process) {
  return !process.command.empty() && process.command.front().find('/') != std::string::npos &&
         !is_system_module(process.command.front());
}

// Whatever its program, the run then lacks work that it was meant to do.
bool has_crashed_or_timed_out(const Profile& profile, const Process& process) {
  const auto [kind, code] = process.ending;
  if (kind != Ending::Kind::killed) return false;
  if (code == SIGSEGV || code == SIGABRT || code == SIGBUS || code == SIGILL || code == SIGFPE)
    return true;
  return !process.command.empty() && is_launcher_path(process.command.front()) &&
         (file_name_of(process.command.front()) == "timeout" ||
          file_name_of(parents_program(profile, process)) == "timeout");
}

bool is_empty_heap(const Process& process) {
  return peak_bytes_of(process) == 0 && !process.peak_bounds;
}

}  // namespace

std::vector<std::size_t> processes_to_judge(const Profile& profile,
                                            std::optional<std::size_t> chosen) {
  if (profile.is_attached) {
    throw Error(
        "it has only the blocks made since cairn attached, and a limit is about the whole run; "
        "record with cairn run");
  }
  if (!profile.complete) {
    throw Error("it is incomplete: {}",
                printable(fmt::format("{}", fmt::join(profile.warnings, "; "))));
  }
  // A digest has only processes that were judged when it was made.
  if (profile.digest && !chosen) return processes_by_peak(profile);
  if (!chosen) require_an_end(profile, profile.processes.front(), true);
  std::vector<std::size_t> judged = chosen ? std::vector{*chosen} : without_launchers(profile);
  for (const std::size_t index : judged) {
    require_an_end(profile, profile.processes[index], index == judged.front());
  }
  for (const Process& process : profile.processes) {
    if (!chosen && (is_own_executable(process) || has_crashed_or_timed_out(profile, process)))
      require_an_end(profile, process, false);
  }
  const Process& main = profile.processes[judged.front()];
  if (!chosen && profile.subject == Subject::heap_blocks && program_name_of(main) == "java") {
    throw Error(
        "it has a JVM's native memory, and not its Java objects. Record with cairn run --jvm; to "
        "judge the native memory, add --process='#{}'",
        judged.front() + 1);
  }
  if (is_empty_heap(main)) {
    throw Error("it is empty: it has no allocation by {}", name_for_errors(main));
  }
  return judged;
}

void require_own_allocations(const Process& process) {
  if (!process.sites.empty() && std::ranges::all_of(process.sites, &Site::kept_by_runtime)) {
    throw Error("it is empty: it has no allocation by {}", name_for_errors(process));
  }
}

bool runs_own_code(const Profile& profile, const Process& process) {
  return role_of(profile, Blame(profile), process) == Role::own_program;
}

void count_sigterm_as_exit(Profile& profile) {
  for (Process& process : profile.processes) {
    if (process.ending == Ending{Ending::Kind::killed, SIGTERM}) {
      process.ending = {Ending::Kind::exited};
    }
  }
}

}  // namespace cairn
