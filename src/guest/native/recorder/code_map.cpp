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
  return {
      buffer.data(),
      put(end, name.empty() ? "/exe"
                            : std::string_view(name.data() + folder,
                                               std::min<std::size_t>(name.size() - folder, 24)))};
}

ledger::Module& module_row(std::uint32_t row) {
  return recorder.file.rows<ledger::Module>(ledger::kModules)[row];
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

std::uint32_t add_module(const link_map& map, std::string_view path) {
  LedgerFile& file = recorder.file;
  const LoadedObject object(map);
  ledger::Module added{.load_bias = map.l_addr};
  if (object.build_id().empty()) added.fingerprint = object.fingerprint();
  for (std::size_t form = 0; form < kOperatorNewNames.size(); ++form) {
    if (const ElfW(Sym)* symbol = object.find(kOperatorNewNames[form])) {
      added.operator_news[form] = {symbol->st_value, symbol->st_size};
    }
  }
  // cairn opens the modules' files in order, and would never get past a row that stayed unwritten.
  const HeldSignals held(!is_single_threaded());
  std::uint32_t row = 0;
  if (!file.append_text(path, added.path) || !file.append_text(object.build_id(), added.build_id) ||
      !file.claim<ledger::Module>(ledger::kModules, 1, row)) {
    return 0;
  }
  ledger::publish((module_row(row) = added).is_written, 1);
  return row;
}

// The row is added unless the same file was loaded before. 0 if there is no room.
std::uint32_t module_at(std::string_view path, const link_map& map) {
  const std::span<const char> build_id = LoadedObject(map).build_id();
  const std::uint32_t count = recorder.file.count(ledger::kModules);
  for (std::uint32_t row = 1; row < count; ++row) {
    const ledger::Module& known = module_row(row);
    // Without a build id, a file of the same name may be another build.
    if (ledger::load(known.is_written) != 0 && text_equals(known.path, path) &&
        text_equals(known.build_id, build_id) &&
        (!build_id.empty() || known.fingerprint == LoadedObject(map).fingerprint())) {
      return row;
    }
  }
  const std::uint32_t row = add_module(map, path);
  if (row != 0 && !is_attached && path.starts_with('/') && !is_system_path(path))
    wait_until_held(row + 1);
  return row;
}

// The loader's name for an object may be empty, relative, or a link that has since been moved.
std::uint32_t find_or_add_module(const link_map& map) {
  const std::string_view name = map.l_name;
  if (is_system_path(name) && !is_attached) return module_at(name, map);
  const MappedPath mapped(address_of(map.l_ld));
  if (std::array<char, 64> buffer; mapped.text().starts_with("/memfd:")) {
    return module_at(descriptor_path(name, buffer), map);
  }
  if (!mapped.text().empty()) return module_at(mapped.text(), map);
  return module_at(name == "linux-vdso.so.1" ? "[vdso]" : name, map);
}

}  // namespace

bool CodeMap::start() {
  LoadedObject::containing(_r_debug.r_brk, &loader_);
  recorder_ = &LoadedObject::recorder();
  if (loaded_ == nullptr) loaded_ = map_private<Loaded>(kMostLoaded);
  if (loaded_ == nullptr) stop_recording(ledger::StopReason::no_memory);
  // Note the module now: its path comes from /proc, to which the program may later lose access.
  return loaded_ != nullptr && module_of(*_r_debug.r_map) != 0;
}

void CodeMap::note_loaded(const link_map& map) {
  if (loaded_ != nullptr) module_of(map);
}

void CodeMap::release() {
  forget_addresses();
  drop_zeroed_pages(cache_);
  file_rules_.release();
  unmap(loaded_, kMostLoaded);
  loaded_ = nullptr;
}

[[gnu::noinline]] Place CodeMap::place_slowly(std::uintptr_t address) {
  const link_map* map = LoadedObject::containing(address);
  const std::uint32_t module = map == nullptr ? 0 : module_of(*map);
  if (map != nullptr && module == 0) return {};
  const std::uint64_t offset = address - (map == nullptr ? 0 : map->l_addr);

  std::uint32_t frame = 0;
  for (std::uint32_t added = 0;;) {
    std::uint32_t& link = find_sibling<ledger::Frame>(
        recorder.file, ledger::kFrames, module_row(module).frames, offset, frame,
        [&](const ledger::Frame& row) { return row.offset == offset; });
    if (frame != 0) break;
    if (added == 0) added = add_frame(address, map, module);
    if (added == 0) return {};
    ledger::replace(link, frame, added);
  }
  const Place place{
      frame, std::bit_cast<Rule>(recorder.file.rows<ledger::Frame>(ledger::kFrames)[frame].rule)};
  cache_.store(address, place);
  return place;
}

// 0 if recording has stopped.
std::uint32_t CodeMap::add_frame(std::uintptr_t address, const link_map* map,
                                 std::uint32_t module) {
  Rule rule = find_rule(address);
  if (rule.kind() == Rule::unknown && map != nullptr) rule = rule_if_cgo_call(address);
  if (rule.kind() == Rule::unknown) {
    // A missing rule is no gap in glibc or in generated code: stacks begin there, and users cannot
    // mend it.
    const bool is_users = map != nullptr && !is_loader(address) && !LoadedObject(*map).is_libc();
    rule = is_users ? file_rules_.find(*map, address) : Rule();
  }
  const std::uint64_t offset = address - (map == nullptr ? 0 : map->l_addr);
  // A module's own operator new is the allocator's frame, and not the program's.
  const auto holds_it = [&](const auto& function) { return offset - function[0] < function[1]; };
  if (map == recorder_ || std::ranges::any_of(module_row(module).operator_news, holds_it)) {
    rule.hide();
  }
  std::uint32_t frame = 0;
  if (!recorder.file.claim<ledger::Frame>(ledger::kFrames, 1, frame)) {
    recorder.stop_for_full_ledger();
    return 0;
  }
  recorder.file.rows<ledger::Frame>(ledger::kFrames)[frame] = {offset, module,
                                                               std::bit_cast<std::uint32_t>(rule)};
  return frame;
}

std::uint32_t CodeMap::module_of(const link_map& map) {
  for (std::uint32_t module = 0;;) {
    Loaded* vacant = nullptr;
    Loaded seen{};
    for (Loaded& slot : std::span(loaded_, kMostLoaded)) {
      const Loaded loaded = ledger::load(slot);
      if (loaded.map == address_of(&map)) return loaded.module;
      if (vacant == nullptr && loaded.module == 0) vacant = &slot, seen = loaded;
      if (loaded.map == 0) break;
    }
    if (vacant != nullptr && module == 0) module = find_or_add_module(map);
    if (vacant == nullptr || module == 0) {
      stop_recording(recorder.file.stop_reason());
      return 0;
    }
    if (ledger::replace(*vacant, seen, {address_of(&map), module})) return module;
  }
}

void CodeMap::on_loader_free(const void* block) {
  if (loaded_ == nullptr) return;
  for (Loaded& slot : std::span(loaded_, kMostLoaded)) {
    const Loaded loaded = ledger::load(slot);
    if (loaded.map == 0) return;
    if (loaded.map != address_of(block)) continue;
    ledger::publish(slot, kUnloaded);
    forget_frames();
  }
}

void CodeMap::forget_addresses() {
  for (std::size_t at = 0; loaded_ != nullptr && at < kMostLoaded && loaded_[at].map != 0; ++at) {
    loaded_[at] = {};
  }
  forget_frames();
}

void CodeMap::forget_frames() {
  cache_.clear();
  file_rules_.forget();
  ledger::increment(generation_);
}

}  // namespace cairn::guest
