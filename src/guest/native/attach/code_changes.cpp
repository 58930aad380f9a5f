#include "guest/native/attach/code_changes.h"

#include <algorithm>
#include <cstring>

#include "guest/base/own_memory.h"
#include "guest/native/attach/attach.h"
#include "ledger/shared_word.h"

namespace cairn::guest {
namespace {

using ledger::CodeChange;

std::span<CodeChange> code_changes() {
  return {reinterpret_cast<CodeChange*>(cairn_attachment.changes), cairn_attachment.change_count};
}

CodeChange* change_at(std::uintptr_t address) {
  const auto found = std::ranges::find(code_changes(), address, &CodeChange::address);
  return found == code_changes().end() ? nullptr : &*found;
}

// Null if there is no room.
CodeChange* unused_change() {
  if (CodeChange* const unused = change_at(0)) return unused;
  if (cairn_attachment.changes == 0) {
    cairn_attachment.changes = address_of(map_private<CodeChange>(ledger::kMostCodeChanges));
  }
  if (cairn_attachment.changes == 0 || code_changes().size() == ledger::kMostCodeChanges) {
    return nullptr;
  }
  ledger::increment(cairn_attachment.change_count);
  return &code_changes().back();
}

bool is_still_there(const CodeChange& change) {
  const auto has = [&](const auto& bytes) {
    return std::memcmp(reinterpret_cast<void*>(change.address), bytes.data(), change.length) == 0;
  };
  return LoadedObject::containing(change.address) != nullptr && is_readable(change.address) &&
         (has(change.before) || has(change.after));
}

}  // namespace

Overwrite note_code_change(std::uintptr_t address, std::span<const std::byte> content) {
  CodeChange* change = change_at(address);
  if (change == nullptr) change = unused_change();
  if (change == nullptr || content.size() > change->after.size()) return Overwrite::refused;
  ledger::publish(change->length, 0);
  *change = {.address = address};
  std::memcpy(change->before.data(), reinterpret_cast<void*>(address), content.size());
  std::memcpy(change->after.data(), content.data(), content.size());
  ledger::publish(change->length, content.size());
  return DeferredChanges::is_on() ? Overwrite::left_to_cairn : Overwrite::now;
}

void note_moved_instructions(std::uintptr_t function, const Detour& detour) {
  CodeChange& change = *change_at(function);
  for (std::size_t offset = 0; offset < detour.moved.size(); ++offset) {
    if (detour.moved[offset] != 0)
      change.moved[offset] = address_of(&detour.original[detour.moved[offset]]);
  }
}

void forget_unloaded_changes() {
  for (CodeChange& change : code_changes()) {
    if (change.length == 0 || is_still_there(change)) continue;
    ledger::publish(change.length, 0);
    change.address = 0;
  }
}

}  // namespace cairn::guest
