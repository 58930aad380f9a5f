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

// Tells whether any process is left that would bring a JVM into a recording, such as the `java &`
// of a start-up script that has already ended.
class JavaProspects {
 public:
  explicit JavaProspects(const std::filesystem::path& recording);

  bool are_any();

 private:
  bool find_one();

  std::string mark_;
  std::filesystem::path known_;  // In /proc.
};

}  // namespace cairn
