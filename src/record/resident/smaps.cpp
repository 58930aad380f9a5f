#include "record/resident/smaps.h"

#include <fmt/core.h>

#include <fstream>

#include "ledger/proc_files.h"

namespace cairn {

std::vector<SmapsEntry> read_smaps_entries(std::uint32_t pid) {
  std::vector<SmapsEntry> mappings;
  std::ifstream file(fmt::format("/proc/{}/smaps", pid));
  for (std::string line; std::getline(file, line);) {
    const auto bytes = [&] { return std::strtoull(&line[line.find(':') + 1], nullptr, 10) * 1024; };
    if (const auto first = ledger::parse_mapping_line(line)) {
      // The kernel lists a mapping again each time that it grows while the file is being read.
      while (!mappings.empty() && mappings.back().span.end > first->begin) mappings.pop_back();
      mappings.push_back({{first->begin, first->end},
                          first->permissions.starts_with("---"),
                          std::string(first->path)});
    } else if (mappings.empty()) {
      break;
    } else if (line.starts_with("Rss:")) {
      mappings.back().resident_bytes = bytes();
    } else if (line.starts_with("Anonymous:")) {
      mappings.back().private_bytes = bytes();
    } else if (line.starts_with("Swap:")) {
      mappings.back().swapped_bytes = bytes();
    } else if (ledger::is_flags_line(line)) {
      mappings.back().flags = line;
    }
  }
  return mappings;
}

}  // namespace cairn
