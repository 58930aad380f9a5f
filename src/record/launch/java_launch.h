#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cairn {

// How a command is started so that each of its JVMs loads the agent and joins a recording.
//
// JAVA_TOOL_OPTIONS reaches any JVM, but makes it say so on stderr. So `java` itself gets an
// argument instead, and its agent sets the variable for any children. Both throw an Error without
// an agent.
std::vector<std::string> java_command(std::vector<std::string> command,
                                      const std::filesystem::path& recording);
std::vector<std::string> java_environment(const std::vector<std::string>& command,
                                          const std::filesystem::path& recording);

}  // namespace cairn
