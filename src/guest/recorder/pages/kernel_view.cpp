#include "guest/recorder/pages/kernel_view.h"

#include "guest/recorder/mapping_list.h"

namespace cairn::guest {

bool match_kernel_view(PageMap& pages, std::uint32_t site) {
  constexpr std::uintptr_t kTop = std::uintptr_t{1} << 63;
  std::uintptr_t matched = 0;
  const bool is_read = for_each_mapping([&](AddressRange mapping, bool is_own) {
    if (is_own) return;
    pages.remove({matched, mapping.begin});
    matched = mapping.begin + mapping.bytes;
    pages.fill({mapping.begin, matched}, site);
  });
  if (is_read) pages.remove({matched, kTop});
  return is_read;
}

}  // namespace cairn::guest
