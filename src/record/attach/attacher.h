#pragma once

#include <string>
#include <vector>

#include "record/session/collector.h"

namespace cairn {

// Makes a running process join a recording, and leave it again.
class Attacher {
 public:
  virtual ~Attacher() = default;

  // If this throws, the process is not being recorded.
  virtual void attach(const RecordingFolder& folder) = 0;
  // From every process that is still recorded. Returns a warning for each that kept something.
  virtual std::vector<std::string> detach(Collector& collector) = 0;
};

}  // namespace cairn
