#include "record/scan/page_table.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace cairn {
namespace {

constexpr std::uint64_t kPresent = std::uint64_t{1} << 63;
constexpr std::uint64_t kSwapped = std::uint64_t{1} << 62;
constexpr std::uint64_t kFromFile = std::uint64_t{1} << 61;

}  // namespace

PageTable::PageTable(const RemoteProcess& process)
    : file_(::open((process.folder() / "pagemap").c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!file_) throw Error("cannot read the process's page table: {}", std::strerror(errno));
}

void PageTable::add_resident(RemoteRange range, std::vector<RemoteRange>& ranges) const {
  add(
      range, [](std::uint64_t entry) { return (entry & kPresent) != 0; }, ranges);
}

void PageTable::add_written(RemoteRange range, std::vector<RemoteRange>& ranges) const {
  const auto is_written = [](std::uint64_t entry) {
    return (entry & (kPresent | kSwapped)) != 0 && (entry & kFromFile) == 0;
  };
  add(range, is_written, ranges);
}

void PageTable::add(RemoteRange range, bool (*is_wanted)(std::uint64_t entry),
                    std::vector<RemoteRange>& ranges) const {
  const auto page = static_cast<std::uint64_t>(::getpagesize());
  std::vector<std::uint64_t> entries;
  for (std::uint64_t at = range.begin; at < range.end;) {
    entries.resize(std::min<std::uint64_t>((range.end - at) / page, 1 << 15));
    const std::size_t bytes = entries.size() * sizeof entries[0];
    if (::pread(file_.get(), entries.data(), bytes, static_cast<off_t>(at / page * 8)) !=
        static_cast<ssize_t>(bytes)) {
      throw Error("cannot read the process's page table: it may have been killed");
    }
    for (const std::uint64_t entry : entries) {
      if (is_wanted(entry)) {
        if (ranges.empty() || ranges.back().end != at) ranges.push_back({at, at});
        ranges.back().end += page;
      }
      at += page;
    }
  }
}

}  // namespace cairn
