#pragma once

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "guest/base/loaded_object.h"
#include "guest/base/system.h"
#include "guest/native/recorder/recorder.h"
#include "guest/session/session_link.h"
#include "ledger/proc_files.h"

// The process's mappings as the kernel lists them, and which are the recorder's.
namespace cairn::guest {

// The buffer is static, as the caller's stack may be small, so each caller needs a lock of its own.
template <class Visit>
bool for_each_smaps_line(const Visit& visit) {
  static constinit std::array<char, 2 * PATH_MAX> buffer{};
  const char* const path =
      has_first_thread_ended() ? "/proc/thread-self/smaps" : "/proc/self/smaps";
  const long file = sys(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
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

// Calls `visit(range, is_own)` by rising address. False if /proc cannot be read.
template <class Visit>
bool for_each_mapping(const Visit& visit) {
  constexpr std::uintptr_t kTop = std::uintptr_t{1} << 63;  // Above it is the kernel's [vsyscall].
  AddressRange library;
  LoadedObject::containing(address_of(&recorder), &library);
  // The library's zeroed data has no path, and merges with its neighbour.
  const std::uintptr_t library_end = whole_pages(library.begin + library.bytes);

  ledger::MappingLine mapping;
  bool is_ledger = false;
  return for_each_smaps_line([&](std::string_view line) {
    if (const std::optional<ledger::MappingLine> first = ledger::parse_mapping_line(line)) {
      mapping = *first;
      is_ledger = ledger::is_in_folder(mapping.path, recorder.session.folder());
    } else if (ledger::is_flags_line(line) && mapping.end <= kTop) {
      const bool is_own = is_ledger || ledger::has_recorders_flags(line);
      const std::array<std::uintptr_t, 4> edges = {
          mapping.begin, std::clamp(library.begin, mapping.begin, mapping.end),
          std::clamp(library_end, mapping.begin, mapping.end), mapping.end};
      for (std::size_t part = 0; part < 3; ++part) {
        if (edges[part] == edges[part + 1]) continue;
        visit(AddressRange{edges[part], edges[part + 1] - edges[part]}, is_own || part == 1);
      }
    }
  });
}

}  // namespace cairn::guest
