#include "record/launch/java_launch.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "base/error.h"
#include "base/own_files.h"
#include "ledger/header.h"
#include "ledger/session.h"

namespace cairn {
namespace {

namespace fs = std::filesystem;

std::string agent_option(const fs::path& recording) {
  const fs::path agent = guest_library("libcairn-jvm.so");
  if (::access(agent.c_str(), R_OK) != 0) {
    throw Error(
        "cannot read the JVM agent, {}: {}; it is built if a JDK is there (on Debian, "
        "default-jdk-headless)",
        agent.string(), std::strerror(errno));
  }
  if (agent.native().find('=') != std::string::npos) {
    throw Error("a JVM cannot load {}, as its path has an equals sign", agent.string());
  }
  return fmt::format("-agentpath:{}={}{}", agent.string(), ledger::kRecordingOption,
                     recording.string());
}

// The JVM splits JAVA_TOOL_OPTIONS at blanks, except within quotes. There are no escapes.
std::string quoted_for_jvm(std::string_view option) {
  if (option.find_first_of(" \t\n\v\f\r'\"") == option.npos) return std::string(option);
  std::string quoted = "\"";
  for (const char letter : option) quoted += letter == '"' ? "\"'\"'\"" : std::string(1, letter);
  return quoted + '"';
}

bool is_java_itself(const std::vector<std::string>& command) {
  return fs::path(command.front()).filename() == "java";
}

}  // namespace

std::vector<std::string> java_command(std::vector<std::string> command, const fs::path& recording) {
  if (is_java_itself(command)) command.insert(command.begin() + 1, agent_option(recording));
  return command;
}

std::vector<std::string> java_environment(const std::vector<std::string>& command,
                                          const fs::path& recording) {
  const std::string name =
      is_java_itself(command) ? ledger::kChildOptionVariable : "JAVA_TOOL_OPTIONS";
  std::string own = fmt::format("{}={}", name, quoted_for_jvm(agent_option(recording)));
  std::vector<std::string> entries;
  for (char** next = environ; *next != nullptr; ++next) {
    if (const std::string_view entry = *next; entry.starts_with(name + '=')) {
      own += fmt::format(" {}", entry.substr(name.size() + 1));
    } else {
      entries.emplace_back(entry);
    }
  }
  entries.push_back(own);
  return entries;
}

}  // namespace cairn
