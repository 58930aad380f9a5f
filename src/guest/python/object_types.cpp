#include "guest/python/object_types.h"

#include <cstring>
#include <optional>
#include <string_view>

#include "guest/native/recorder/record.h"
#include "guest/python/interpreter.h"

namespace cairn::guest::python {
namespace {

// Addresses that have held types. A live block that points to one keeps it mapped, so this spares
// most system calls.
constinit std::array<std::uintptr_t, 256> known_types{};
// The first type that each C function made, by the same hash as `is_generic_caller`.
constinit std::array<std::uint32_t, is_generic_caller.size()> first_types{};

std::uintptr_t& known_type_at(std::uintptr_t address) {
  return known_types[address / 32 % known_types.size()];
}

bool can_read_as_type(std::uintptr_t address) {
  if (address != 0 && ledger::load(known_type_at(address)) == address) return true;
  return address % 8 == 0 && address >= 1 << 16 && address >> cpu::kAddressBits == 0 &&
         is_readable(address + kObjectType) &&
         ((address + kObjectType) / cpu::kSmallestPage ==
              (address + kTypeFlags) / cpu::kSmallestPage ||
          is_readable(address + kTypeFlags));
}

// A type's type is `type`, or a metaclass, which is a type in turn.
bool is_type(std::uintptr_t address) {
  constexpr int kMostMetaclasses = 4;
  std::uintptr_t next = address;
  for (int step = 0; step == 0 || next != interpreter.api.type_type; ++step) {
    if (step > kMostMetaclasses || !can_read_as_type(next) ||
        (step != 0 && (field(next, kTypeFlags) & kTypeIsMetaclass) == 0)) {
      return false;
    }
    next = field(next, kObjectType);
  }
  if ((field(address, kTypeFlags) & kTypeIsReady) == 0) return false;
  ledger::publish(known_type_at(address), address);
  return true;
}

// The collector's links, and the pointers that the interpreter manages, come before an object.
unsigned object_offset_of(std::uintptr_t type) {
  const std::uintptr_t flags = field(type, kTypeFlags);
  return ((flags & kTypeIsCollected) != 0 ? 16 : 0) +
         ((flags & interpreter.layout.managed_flags) != 0 ? 16 : 0);
}

// Nothing if the block is still unwritten, as it is while 3.11 collects garbage to make room.
std::optional<TypeGuess> read_type(std::uintptr_t block, std::size_t size) {
  bool is_written = false;
  for (unsigned offset = 0; offset <= 32 && offset + 16 <= size; offset += 16) {
    const std::uintptr_t word = field(block + offset, kObjectType);
    if (word == 0 || word == kUnwrittenWord) continue;
    is_written = true;
    const bool has_reference_count = field<std::uint16_t>(block + offset, 4) == 0;
    if (has_reference_count && is_type(word) && object_offset_of(word) == offset) {
      return TypeGuess(word, offset);
    }
  }
  return is_written ? std::optional(TypeGuess()) : std::nullopt;
}

void note_type_made_by(std::uintptr_t caller, std::uintptr_t type) {
  std::uint8_t& is_generic = generic_flag_of(caller);
  const auto mark = static_cast<std::uint32_t>(type) | 1;
  std::uint32_t first = 0;
  if (!ledger::replace(
          first_types[static_cast<std::size_t>(&is_generic - is_generic_caller.data())], first,
          mark) &&
      first != mark) {
    ledger::publish(is_generic, 1);
  }
}

// Gives a site the name, unless it has had another. Returns whether it has that name now. An empty
// name is for a block that is no object.
bool agree_on_name(std::uint32_t site, std::string_view name) {
  constexpr ledger::Text kDisagreed{1, 0};
  LedgerFile& file = recorder.file;
  ledger::Text& type =
      file.rows<ledger::SiteKey>(ledger::kSiteKeys)[recorder.inheritance.row_of(site)].type;
  ledger::Text seen = ledger::load(type);
  if (seen.offset == 0 && seen.length == 0 && !name.empty()) {
    ledger::Text added{};
    if (!file.append_text(name, added)) {
      recorder.stop_for_full_ledger();
      return false;
    }
    if (ledger::replace(type, seen, added)) return true;
  }
  if (!name.empty() && file.text(seen) == name) return true;
  ledger::publish(type, kDisagreed);
  return false;
}

}  // namespace

[[gnu::noinline]] void learn_newest_type() {
  constexpr std::size_t kLongestName = 200;
  if (!is_plain_call()) return;
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  StackCache::Entry* const entry = this_thread.attached->sites.python().newest_entry();
  if (entry == nullptr) return;
  const std::optional<TypeGuess> found = read_type(newest_object.block, newest_object.size);
  if (!found) return;
  note_type_made_by(entry->shape >> 16, found->type());
  const char* const name = found->needs_check() ? field<const char*>(found->type(), kTypeName) : "";
  entry->type =
      agree_on_name(entry->value, {name, strnlen(name, kLongestName)}) ? *found : TypeGuess();
}

}  // namespace cairn::guest::python
