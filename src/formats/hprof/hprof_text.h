#pragma once

#include <cstdint>
#include <ctime>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/hprof/layout.h"
#include "profile/profile.h"

namespace cairn::hprof {

// One report. SIGQUIT adds another to the same file.
struct SitesBlock {
  std::optional<std::time_t> time;
  bool by_live_bytes = true;
  bool is_whole = false;  // It has its first and its last line.
  std::vector<Row> rows;
};

// What a file says, which still refers to its text.
struct Text {
  Profile profile;  // The frames, the notes and the warnings so far.
  std::optional<std::time_t> created;
  std::map<std::uint64_t, std::vector<FrameId>> traces;  // By number; innermost first.
  std::vector<SitesBlock> blocks;
};

Text parse_text(std::string_view text);

}  // namespace cairn::hprof
