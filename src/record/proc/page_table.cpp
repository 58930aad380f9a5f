#include "record/proc/page_table.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace cairn {
namespace {

bool is_among(PageTable::Pages pages, std::uint64_t entry) {
  constexpr std::uint64_t kPresent = std::uint64_t{1} << 63;
  constexpr std::uint64_t kSwapped = std::uint64_t{1} << 62;
  constexpr std::uint64_t kFromFile = std::uint64_t{1} << 61;
  if (pages == PageTable::Pages::resident) return (entry & kPresent) != 0;
  return (entry & (kPresent | kSwapped)) != 0 && (entry & kFromFile) == 0;
}

}  // namespace

PageTable::PageTable(const std::filesystem::path& folder)
    : file_(::open((folder / "pagemap").c_str(), O_RDONLY | O_CLOEXEC)) {}

bool PageTable::find(Pages wanted, RemoteRange range, std::vector<RemoteRange>& ranges) const {
  const auto page = static_cast<std::uint64_t>(::getpagesize());
  std::vector<std::uint64_t> entries;
  for (std::uint64_t at = range.begin / page * page; at < range.end;) {
    entries.resize(std::min<std::uint64_t>((range.end - at - 1) / page + 1, 1 << 15));
    const std::size_t bytes = entries.size() * sizeof entries[0];
    if (::pread(file_.get(), entries.data(), bytes, static_cast<off_t>(at / page * 8)) !=
        static_cast<ssize_t>(bytes)) {
      return false;
    }
    for (const std::uint64_t entry : entries) {
      if (is_among(wanted, entry)) {
        if (ranges.empty() || ranges.back().end != at) ranges.push_back({at, at});
        ranges.back().end += page;
      }
      at += page;
    }
  }
  return true;
}

}  // namespace cairn
