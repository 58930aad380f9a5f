#include "guest/recorder/code_map.h"

#include <algorithm>
#include <bit>

#include "guest/base/operator_names.h"
#include "guest/base/own_memory.h"
#include "guest/recorder/modules.h"
#include "guest/recorder/sibling_tree.h"
#include "guest/recorder/state.h"
#include "guest/unwind/find_rule.h"

namespace cairn::guest {

void CodeMap::start() {
  LoadedObject::containing(_r_debug.r_brk, &loader_);
  recorder_ = &LoadedObject::recorder();
  if (loaded_ == nullptr) loaded_ = map_private<Loaded>(kMostLoaded);
  if (loaded_ == nullptr) return stop_recording(ledger::Trouble::no_memory);
  // Its path comes from /proc, which the program may yet shut itself off from.
  find_loaded(*_r_debug.r_map);
}

void CodeMap::release() {
  forget_addresses();
  unmap(loaded_, kMostLoaded);
  loaded_ = nullptr;
}

[[gnu::noinline]] Place CodeMap::place_slowly(std::uintptr_t address) {
  const link_map* map = LoadedObject::containing(address);
  const Locked locked(tables_mutex);
  const Loaded* loaded = map == nullptr ? nullptr : find_loaded(*map);
  if (map != nullptr && loaded == nullptr) return {};
  const std::uint32_t module = loaded == nullptr ? 0 : loaded->module;
  const std::uint64_t offset = address - (map == nullptr ? 0 : map->l_addr);

  std::uint32_t frame = 0;
  std::uint32_t& link = find_sibling<ledger::Frame>(
      ledger::kFrames, own_ledger.rows<ledger::Module>(ledger::kModules)[module].frames, offset,
      frame, [&](const ledger::Frame& row) { return row.offset == offset; });
  if (frame == 0) {
    Rule rule = find_rule(address);
    if (rule.kind() == Rule::unknown) {
      // glibc and generated code lack rules where a stack begins, or for no fault of the user's.
      const bool is_users = map != nullptr && !is_loader(address) && !LoadedObject(*map).is_libc();
      rule = is_users ? file_rules_.find(*map, address) : Rule();
    }
    const auto holds_it = [&](const AddressRange& range) { return range.contains(address); };
    if (map == recorder_ ||
        (loaded != nullptr && std::ranges::any_of(loaded->operator_news, holds_it))) {
      rule.hide();
    }
    frame = own_ledger.count(ledger::kFrames);
    if (!own_ledger.append(ledger::kFrames,
                           ledger::Frame{offset, module, std::bit_cast<std::uint32_t>(rule)})) {
      stop_recording(own_ledger.trouble());
      return {};
    }
    ledger::publish(link, frame);
  }
  const Place place{
      frame, std::bit_cast<Rule>(own_ledger.rows<ledger::Frame>(ledger::kFrames)[frame].rule)};
  cache_.store(address, place);
  return place;
}

const CodeMap::Loaded* CodeMap::find_loaded(const link_map& map) {
  const std::span loaded(loaded_, loaded_count_);
  const auto known = std::ranges::find(loaded, &map, &Loaded::map);
  if (known != loaded.end()) return &*known;

  const std::uint32_t module = loaded_count_ == kMostLoaded ? 0 : module_row_for(map);
  if (module == 0) {
    stop_recording(loaded_count_ == kMostLoaded ? ledger::Trouble::no_memory
                                                : own_ledger.trouble());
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
  const Locked locked(tables_mutex);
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
