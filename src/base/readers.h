#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace cairn {

// Who may read a file besides its owner. What is made from the file is opened to nobody else.
class Readers {
 public:
  // "-" is standard input. Anything but a regular file, such as a recording or a pipe, is private.
  static Readers of_path(const std::string& path);

  // `mode` without the permissions that would let somebody else read the open file `copy`.
  mode_t limit(mode_t mode, int copy) const;

 private:
  bool is_everyone_ = false;
  std::optional<gid_t> group_;
};

}  // namespace cairn
