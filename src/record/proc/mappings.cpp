#include "record/proc/mappings.h"

#include <algorithm>
#include <fstream>

#include "ledger/proc_files.h"

namespace cairn {
namespace {

// smaps is maps with more lines after each of its own.
RemoteMappings read_mappings(const std::filesystem::path& path) {
  RemoteMappings mappings;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const auto bytes = [&] { return std::strtoull(&line[line.find(':') + 1], nullptr, 10) * 1024; };
    if (const auto first = ledger::parse_mapping_line(line)) {
      // The kernel lists a mapping again each time that it grows while the file is being read.
      while (!mappings.empty() && mappings.back().end > first->begin) mappings.pop_back();
      mappings.push_back(
          {{first->begin, first->end}, std::string(first->permissions), std::string(first->path)});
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

}  // namespace

const RemoteMapping* RemoteMappings::around(std::uint64_t address) const {
  const auto found = std::ranges::upper_bound(*this, address, {}, &RemoteMapping::end);
  return found != end() && found->contains(address) ? &*found : nullptr;
}

RemoteMappings mappings_in(const std::filesystem::path& folder) {
  return read_mappings(folder / "maps");
}

RemoteMappings detailed_mappings_in(const std::filesystem::path& folder) {
  return read_mappings(folder / "smaps");
}

}  // namespace cairn
