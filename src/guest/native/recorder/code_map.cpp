#include "guest/native/recorder/code_map.h"
#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <climits>
#include <string_view>
#include "guest/base/loaded_object.h"
#include "guest/base/object_file.h"
#include "guest/base/operator_names.h"
#include "guest/base/own_memory.h"
#include "guest/native/recorder/recorder.h"
#include "guest/native/recorder/state.h"
#include "guest/native/unwind/find_rule.h"
#include "guest/session/ledger_file.h"
#include "guest/session/session_link.h"
#include "guest/session/sibling_tree.h"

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
  return std::ranges::equal(recorder.file.text(text), other);
}

// A plug-in or a test program may be deleted or rebuilt at once, so let the launcher open it first.
void wait_until_held(std::uint32_t module_count) {
  constexpr long kTimeoutMilliseconds = 250;
  const std::uint32_t& held = recorder.file.header().modules_held;
  recorder.session.wake_launcher();
  for (std::uint32_t seen = ledger::load(held); seen < module_count; seen = ledger::load(held)) {
    const long waited = recorder.session.is_launcher_alive()
                            ? futex_wait(held, seen, kTimeoutMilliseconds)
                            : -ESRCH;
    if (waited != 0 && waited != -EAGAIN && waited != -EINTR) return;
  }
}

}  // namespace

std::uint32_t module_row_for(const link_map& map) {
  const std::string_view path = path_of(map);
  const std::span<const char> build_id = LoadedObject(map).build_id();
  const std::uint32_t count = recorder.file.count(ledger::kModules);
  for (std::uint32_t row = 1; row < count; ++row) {
    const ledger::Module& known = recorder.file.rows<ledger::Module>(ledger::kModules)[row];
    // Without a build id, a file of the same name may be another build.
    if (text_equals(known.path, path) && text_equals(known.build_id, build_id) &&
        (!build_id.empty() || known.fingerprint == LoadedObject(map).fingerprint())) {
      return row;
    }
  }

  ledger::Module added{.load_bias = map.l_addr};
  if (build_id.empty()) added.fingerprint = LoadedObject(map).fingerprint();
  if (!recorder.file.append_text(path, added.path) ||
      !recorder.file.append_text(build_id, added.build_id) ||
      !recorder.file.append(ledger::kModules, added)) {
    return 0;
  }
  if (path.starts_with('/') && !is_system_path(path)) wait_until_held(count + 1);
  return count;
}

void CodeMap::start() {
  LoadedObject::containing(_r_debug.r_brk, &loader_);
  recorder_ = &LoadedObject::recorder();
  if (loaded_ == nullptr) loaded_ = map_private<Loaded>(kMostLoaded);
  if (loaded_ == nullptr) return stop_recording(ledger::StopReason::no_memory);
  // Note the module now: its path comes from /proc, to which the program may later lose access.
  find_loaded(*_r_debug.r_map);
}

void CodeMap::note_loaded(const link_map& map) {
  const Locked locked(recorder.tables_mutex);
  if (loaded_ != nullptr) find_loaded(map);
}

void CodeMap::release() {
  forget_addresses();
  unmap(loaded_, kMostLoaded);
  loaded_ = nullptr;
}

[[gnu::noinline]] Place CodeMap::place_slowly(std::uintptr_t address) {
  const link_map* map = LoadedObject::containing(address);
  const Locked locked(recorder.tables_mutex);
  const Loaded* loaded = map == nullptr ? nullptr : find_loaded(*map);
  if (map != nullptr && loaded == nullptr) return {};
  const std::uint32_t module = loaded == nullptr ? 0 : loaded->module;
  const std::uint64_t offset = address - (map == nullptr ? 0 : map->l_addr);

  std::uint32_t frame = 0;
  std::uint32_t& link = find_sibling<ledger::Frame>(
      recorder.file, ledger::kFrames,
      recorder.file.rows<ledger::Module>(ledger::kModules)[module].frames, offset, frame,
      [&](const ledger::Frame& row) { return row.offset == offset; });
  if (frame == 0) {
    Rule rule = find_rule(address);
    if (rule.kind() == Rule::unknown) {
      // A missing rule is no gap in glibc or in generated code: stacks begin there, and users
      // cannot mend it.
      const bool is_users = map != nullptr && !is_loader(address) && !LoadedObject(*map).is_libc();
      rule = is_users ? file_rules_.find(*map, address) : Rule();
    }
    const auto holds_it = [&](const AddressRange& range) { return range.contains(address); };
    if (map == recorder_ ||
        (loaded != nullptr && std::ranges::any_of(loaded->operator_news, holds_it))) {
      rule.hide();
    }
    frame = recorder.file.count(ledger::kFrames);
    if (!recorder.file.append(ledger::kFrames,
                              ledger::Frame{offset, module, std::bit_cast<std::uint32_t>(rule)})) {
      recorder.stop_for_full_ledger();
      return {};
    }
    ledger::publish(link, frame);
  }
  const Place place{
      frame, std::bit_cast<Rule>(recorder.file.rows<ledger::Frame>(ledger::kFrames)[frame].rule)};
  cache_.store(address, place);
  return place;
}

const CodeMap::Loaded* CodeMap::find_loaded(const link_map& map) {
  const std::span loaded(loaded_, loaded_count_);
  const auto known = std::ranges::find(loaded, &map, &Loaded::map);
  if (known != loaded.end()) return &*known;

  const std::uint32_t module = loaded_count_ == kMostLoaded ? 0 : module_row_for(map);
  if (module == 0) {
    stop_recording(loaded_count_ == kMostLoaded ? ledger::StopReason::no_memory
                                                : recorder.file.stop_reason());
    return nullptr;
  }
  Loaded& added = loaded_[loaded_count_++];
  added = {&map, module};
  const LoadedObject object(map);
  for (std::size_t form = 0; form < kOperatorNewNames.size(); ++form) {
    if (const ElfW(Sym)* symbol = object.find(kOperatorNewNames[form])) {
      added.operator_news[form] = {map.l_addr + symbol->st_value, symbol->st_size};
    }
  }
  return &added;
}

void CodeMap::on_loader_free(const void* block) {
  const Locked locked(recorder.tables_mutex);
  const std::span loaded(loaded_, loaded_count_);
  const auto gone = std::ranges::find(loaded, block, &Loaded::map);
  if (gone == loaded.end()) return;
  *gone = loaded_[--loaded_count_];
  drop_cached_places();
}

void CodeMap::forget_addresses() {
  loaded_count_ = 0;
  drop_cached_places();
}

void CodeMap::drop_cached_places() {
  cache_.clear();
  file_rules_.forget();
  ledger::increment(generation_);
}

}  // namespace cairn::guest
