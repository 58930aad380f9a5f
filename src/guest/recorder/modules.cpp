#include "guest/recorder/modules.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <string_view>

#include "guest/base/loaded_object.h"
#include "guest/base/mapped_path.h"
#include "guest/recorder/launcher_link.h"
#include "guest/recorder/ledger_file.h"

namespace cairn::guest {
namespace {

bool is_system_path(std::string_view path) {
  return path.starts_with("/usr/") || path.starts_with("/lib");
}

// A file with no path is loaded as /proc/self/fd/N or the like, and the launcher is not "self".
std::string_view descriptor_path(std::string_view name, std::span<char> buffer) {
  const auto put = [](char* at, std::string_view text) { return std::ranges::copy(text, at).out; };
  const std::size_t folder = name.rfind("/fd/");
  if (folder == std::string_view::npos && !name.empty()) return name;
  char* end = put(buffer.data(), "/proc/");
  end = std::to_chars(end, end + 20, sys(SYS_getpid)).ptr;
  return {buffer.data(), put(end, name.empty() ? "/exe" : name.data() + folder)};
}

// The loader's name for an object may be empty, relative, or a link that has since been moved.
std::string_view path_of(const link_map& map) {
  static constinit std::array<char, 2 * PATH_MAX> buffer{};
  const std::string_view name = map.l_name;
  if (is_system_path(name)) return name;
  const std::string_view mapped = mapped_path(address_of(map.l_ld), buffer);
  if (mapped.starts_with("/memfd:")) return descriptor_path(name, buffer);
  if (!mapped.empty()) return mapped;
  return name == "linux-vdso.so.1" ? "[vdso]" : name;
}

bool text_equals(ledger::Text text, std::span<const char> other) {
  return std::ranges::equal(
      std::span(own_ledger.rows<char>(ledger::kText) + text.offset, text.length), other);
}

// A plug-in or a test program may be deleted or rebuilt at once, so let the launcher open it first.
void wait_until_held(std::uint32_t module_count) {
  constexpr long kPatienceMilliseconds = 250;
  const std::uint32_t& held = own_ledger.header().modules_held;
  launcher.wake();
  for (std::uint32_t seen = ledger::load(held); seen < module_count; seen = ledger::load(held)) {
    const long waited =
        launcher.is_alive() ? futex_wait(held, seen, kPatienceMilliseconds) : -ESRCH;
    if (waited != 0 && waited != -EAGAIN && waited != -EINTR) return;
  }
}

}  // namespace

std::uint32_t module_row_for(const link_map& map) {
  const std::string_view path = path_of(map);
  const std::span<const char> build_id = LoadedObject(map).build_id();
  const std::uint32_t count = own_ledger.count(ledger::kModules);
  for (std::uint32_t row = 1; row < count; ++row) {
    const ledger::Module& known = own_ledger.rows<ledger::Module>(ledger::kModules)[row];
    // Without a build id, a file of the same name may be another build.
    if (text_equals(known.path, path) && text_equals(known.build_id, build_id) &&
        (!build_id.empty() || known.fingerprint == LoadedObject(map).fingerprint())) {
      return row;
    }
  }

  ledger::Module added{.load_bias = map.l_addr};
  if (build_id.empty()) added.fingerprint = LoadedObject(map).fingerprint();
  if (!own_ledger.append_text(path, added.path) ||
      !own_ledger.append_text(build_id, added.build_id) ||
      !own_ledger.append(ledger::kModules, added)) {
    return 0;
  }
  if (path.starts_with('/') && !is_system_path(path)) wait_until_held(count + 1);
  return count;
}

}  // namespace cairn::guest
