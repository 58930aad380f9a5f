#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/error.h"
#include "record/proc/mappings.h"

namespace cairn {

// It has exited, or has executed another program.
class ProcessEnded : public Error {
 public:
  explicit ProcessEnded(std::uint32_t pid) : Error("process {} has ended", pid) {}
};

// A thread has one too, though it is not listed.
inline std::filesystem::path proc_folder(std::uint64_t pid) { return fmt::format("/proc/{}", pid); }

// The file `status` of a process or a thread. All is empty if that has gone.
class ProcStatus {
 public:
  explicit ProcStatus(const std::filesystem::path& folder);

  std::string_view field(std::string_view name) const;
  std::vector<std::uint64_t> numbers(std::string_view name, int base = 10) const;
  // The last of them, or 0. For NSpid that is the innermost, and for Uid the one that files see.
  std::uint64_t number(std::string_view name, int base = 10) const;
  char state() const { return field("State").empty() ? 'X' : field("State").front(); }
  bool is_alive() const { return state() != 'X' && state() != 'Z'; }

 private:
  std::string text_;
};

// The first thread comes first. Empty if the process has gone.
std::vector<std::uint32_t> threads_of(std::uint32_t pid);

// The folder in /proc that shows a process's memory. The process's own shows none once its first
// thread has ended, so it is then that of another thread, if there is one.
std::filesystem::path memory_folder_of(std::uint32_t pid);

// cairn's pid for a process of another pid namespace, which is named as by /proc/PID/ns/pid. 0 if
// there is none.
std::uint32_t outer_pid_in(const std::filesystem::path& pid_namespace, std::uint32_t inner_pid);

// Another process's memory, and its files in /proc. Nothing that is read there is trusted.
class RemoteProcess {
 public:
  // Throws an Error that names the cause and the remedy, if this user may not trace it.
  explicit RemoteProcess(std::uint32_t pid);

  std::uint32_t pid() const { return pid_; }
  // That of a thread which is alive, since the first may have ended before the others.
  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path folder_of(std::uint32_t thread) const;
  std::vector<std::uint32_t> threads() const;
  RemoteMappings mappings() const;
  // Also once it has executed another program.
  bool has_ended() const;

  // Returns how many of the first bytes could be read.
  std::size_t read_some(std::uint64_t address, std::span<std::byte> into) const;
  template <class Value>
  std::optional<Value> try_read(std::uint64_t address) const {
    Value value{};
    const bool is_whole =
        read_some(address, std::as_writable_bytes(std::span(&value, 1))) == sizeof value;
    return is_whole ? std::optional(value) : std::nullopt;
  }
  // These throw unless all was transferred. Even code can be written.
  void read_bytes(std::uint64_t address, std::span<std::byte> into) const;
  void write_bytes(std::uint64_t address, std::span<const std::byte> bytes) const;
  template <class Value>
  Value read(std::uint64_t address) const {
    Value value{};
    read_bytes(address, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }
  template <class Value>
  void write(std::uint64_t address, const Value& value) const {
    write_bytes(address, std::as_bytes(std::span(&value, 1)));
  }
  // Up to a NUL, or so many bytes.
  std::string read_text(std::uint64_t address, std::size_t most) const;

  // For a thread that ptrace refused with EPERM.
  [[noreturn]] void explain_refusal(const std::filesystem::path& thread_folder) const;

 private:
  [[noreturn]] void fail_at(std::uint64_t address, const char* verb) const;

  std::uint32_t pid_;
  std::filesystem::path folder_;
  Descriptor memory_;
};

}  // namespace cairn
