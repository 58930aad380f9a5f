#pragma once

#include <string>

#include "base/error.h"
#include "ledger/recordability.h"

namespace cairn {

// The program could not be started. Like a shell, cairn then exits with 127 or 126.
class StartError : public Error {
 public:
  StartError(const std::string& program, int error);
  int exit_status() const { return exit_status_; }

 private:
  int exit_status_;
};

// The file that execvp would run. Throws StartError if there is none.
std::string find_program(const std::string& name);

ledger::Recordability recordability_of_program(const std::string& path);

}  // namespace cairn
