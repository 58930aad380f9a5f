#include "guest/recorder/pages/kernel_view.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "guest/base/loaded_object.h"
#include "guest/base/system.h"
#include "guest/recorder/launcher_link.h"
#include "ledger/smaps.h"

namespace cairn::guest {
namespace {

template <class Visit>
bool for_each_smaps_line(const Visit& visit) {
  static constinit std::array<char, 4 * PATH_MAX> buffer{};
  const long file = sys(SYS_openat, AT_FDCWD, "/proc/self/smaps", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  long got = 0;
  for (std::size_t kept = 0;
       (got = sys(SYS_read, file, buffer.data() + kept, buffer.size() - kept)) > 0;) {
    std::string_view text(buffer.data(), kept + static_cast<std::size_t>(got));
    for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
      visit(std::string_view(text.data(), end));
      text.remove_prefix(end + 1);
    }
    kept = text.size();
    std::memmove(buffer.data(), text.data(), kept);
  }
  sys(SYS_close, file);
  return got == 0;
}

}  // namespace

bool match_kernel_view(PageMap& pages, std::uint32_t site) {
  constexpr std::uintptr_t kTop = std::uintptr_t{1} << 63;  // Above it is the kernel's [vsyscall].
  AddressRange library;
  LoadedObject::containing(address_of(&launcher), &library);
  // Its zeroed data has no path, and merges with its neighbour.
  const PageRange own = PageRange::around(library.begin, library.bytes);

  PageRange range;
  std::uintptr_t matched = 0;
  const bool is_read = for_each_smaps_line([&](std::string_view line) {
    if (const std::optional<ledger::MappingLine> mapping = ledger::parse_mapping_line(line)) {
      const bool is_left_out =
          mapping->end > kTop || ledger::is_in_folder(mapping->path, launcher.folder());
      range = is_left_out ? PageRange{} : PageRange{mapping->begin, mapping->end};
    } else if (ledger::is_flags_line(line) && !ledger::has_recorders_flags(line) &&
               !range.is_empty()) {
      pages.remove({matched, range.begin});
      pages.fill({range.begin, std::min(range.end, own.begin)}, site);
      pages.fill({std::max(range.begin, own.end), range.end}, site);
      matched = range.end;
    }
  });
  if (is_read) pages.remove({matched, kTop});
  return is_read;
}

}  // namespace cairn::guest
