#include "guest/clock/arena.h"

#include <algorithm>

#include "guest/clock/assembler.h"
#include "guest/clock/mapping.h"
#include "guest/clock/routines.h"

namespace cairn::guest::clock {
namespace {

static_assert(sizeof(Exit) == 32 && sizeof(Mark) == 8);

constexpr std::uintptr_t kGigabyte = 1 << 30;

// Well away from where the kernel puts the program's mappings, so that they do not depend on when
// this one was made; and away from the heap, which grows from the end of an executable.
void* map_near(std::uintptr_t pc, std::size_t bytes) {
  constexpr int kRights = PROT_READ | PROT_WRITE | PROT_EXEC;
  if (pc == 0) return map_own(0, bytes, kRights, 0);
  const std::uintptr_t step = Arena::kMostBytes;
  const std::uintptr_t lowest = pc < 2 * kGigabyte ? 0 : (pc & -step) - 11 * step;
  for (std::uintptr_t tried = 0; tried < 11; ++tried) {
    const std::uintptr_t at = lowest == 0 ? (11 - tried) * step : lowest + tried * step;
    if (void* memory = map_own(at, bytes, kRights, MAP_FIXED_NOREPLACE)) return memory;
  }
  return nullptr;
}

}  // namespace

bool Arena::map(std::uint32_t number, std::size_t bytes, std::uintptr_t near) {
  base_ = static_cast<std::uint8_t*>(map_near(near, bytes));
  if (base_ == nullptr) return false;
  bytes_ = bytes;
  number_ = number;
  std::uint8_t* next = base_;
  const auto allot = [&]<class Row>(FixedVector<Row>& rows_of, std::size_t sixteenths) {
    const std::size_t share = bytes / 16 * sixteenths;
    rows_of = {reinterpret_cast<Row*>(next), 0, static_cast<std::uint32_t>(share / sizeof(Row))};
    next += share;
  };
  allot(code_, 6);
  prefer_huge_pages(code_.rows, code_.capacity);
  allot(exits_, 3);
  allot(marks_, 5);
  allot(traces_, 1);
  allot(constants_, 1);

  constants_.capacity -= 2;
  Assembler out(reinterpret_cast<std::uint8_t*>(constants_.rows + constants_.capacity));
  to_dispatcher_ = out.here();
  out.put(0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc);  // jmp *2(%rip)
  out.put_word(address_of(cairn_clock_leave_cache));
  for (const Exit::Kind kind : {Exit::missed_jump, Exit::missed_call, Exit::missed_return}) {
    add_exit(kind, 0, arriving(static_cast<Entry>(kind)));
  }
  return true;
}

bool Arena::is_near(std::uintptr_t pc) const {
  // A module's data lies a little beyond its code.
  constexpr std::uintptr_t kNear = 7 * kGigabyte / 4;
  return pc - address_of(base_) + kNear - kMostBytes < 2 * kNear - kMostBytes;
}

bool Arena::contains(std::uintptr_t address) const { return address - address_of(base_) < bytes_; }

bool Arena::has_code_at(std::uintptr_t address) const {
  return address - address_of(base_) < code_.capacity;
}

bool Arena::has_room() const {
  const auto has_spare = [](const auto& rows_of) {
    constexpr std::size_t kSpareBytes = 64 << 10;
    return (rows_of.capacity - rows_of.count) * sizeof *rows_of.rows >= kSpareBytes;
  };
  return has_spare(code_) && has_spare(exits_) && has_spare(marks_) && has_spare(traces_) &&
         has_spare(constants_);
}

std::uint8_t* Arena::begin_trace(std::uintptr_t pc) {
  code_.count = (code_.count + 15) & ~15U;
  first_new_exit_ = exits_.count;
  traces_.rows[traces_.count] = {pc, code_.count, marks_.count};
  return base_ + code_.count;
}

void Arena::add_mark(const std::uint8_t* at, std::uintptr_t pc, StateMap state_map) {
  const Trace& trace = traces_.rows[traces_.count];
  const auto offset = static_cast<std::uint16_t>(at - base_ - trace.translation_offset);
  const bool replaces_last = marks_.count != trace.first_mark &&
                             marks_.rows[marks_.count - 1].translation_offset == offset;
  marks_.rows[replaces_last ? marks_.count - 1 : marks_.count++] = {
      offset, static_cast<std::int16_t>(pc - trace.pc), state_map};
}

Exit& Arena::add_exit(Exit::Kind kind, std::uintptr_t pc, StateMap state_map) {
  Exit& exit = exits_.rows[exits_.count++];
  exit = {{}, state_map, 0, kind, pc};
  Assembler out(exit.code.data());
  // The upper half of the field is always 0.
  out.put(0x65, 0xc7, 0x04, 0x25, CLOCK_EXIT, 0, 0, 0);  // movl $number, %gs:CLOCK_EXIT
  out.put_word(
      static_cast<std::uint32_t>(number_ * kMostBytes + (address_of(&exit) - address_of(base_))));
  out.put_relative(to_dispatcher_, 0xe9);
  return exit;
}

void Arena::attach(Exit& exit, std::uint8_t* branch) const {
  exit.branch = static_cast<std::uint32_t>(branch - base_);
  aim(branch, address_of(&exit));
}

const std::uint64_t& Arena::add_constant(std::uint64_t value) {
  return constants_.rows[constants_.count++] = value;
}

std::span<Exit> Arena::end_trace(std::uint8_t* end) {
  code_.count = static_cast<std::uint32_t>(end - base_);
  // It ends the trace's marks, for a reader that does not know of later traces yet.
  traces_.rows[traces_.count + 1].first_mark = marks_.count;
  ledger::publish(traces_.count, traces_.count + 1);
  return exits_.all().subspan(first_new_exit_);
}

const Exit& Arena::exit_numbered(std::uint64_t exit) const {
  return *reinterpret_cast<const Exit*>(base_ + exit % kMostBytes);
}

void Arena::link(const Exit& exit, std::uintptr_t translation) const {
  std::uint8_t* const branch = base_ + exit.branch;
  if (is_in_reach(address_of(branch), translation)) aim(branch, translation);
}

void Arena::unlink_all() const {
  for (const Exit& exit : exits_.all()) {
    if (exit.branch != 0) aim(base_ + exit.branch, address_of(&exit));
  }
}

void Arena::clear() {
  code_.count = marks_.count = traces_.count = constants_.count = 0;
  exits_.count = kTableCount;
}

const Mark& Arena::mark_at(std::uintptr_t address, std::uintptr_t& pc) const {
  const std::uintptr_t offset = address - address_of(base_);
  const Trace* const next =
      std::ranges::upper_bound(traces_.rows, traces_.rows + ledger::load(traces_.count), offset, {},
                               &Trace::translation_offset);
  const Trace& trace = next[-1];
  const Mark& mark = std::ranges::upper_bound(
      marks_.rows + trace.first_mark, marks_.rows + next->first_mark,
      offset - trace.translation_offset, {}, &Mark::translation_offset)[-1];
  pc = trace.pc + static_cast<std::uintptr_t>(mark.pc_offset);
  return mark;
}

StateMap Arena::arriving(Entry table) {
  constexpr std::uint8_t kAll =
      StateMap::kPc | StateMap::kRcx | StateMap::kScratch | StateMap::kFlags;
  if (table == Entry::ret) return {.saved = kAll | StateMap::kOnStack, .words = 3};
  return table == Entry::indirect_call ? StateMap{.saved = kAll, .words = 1}
                                       : StateMap{.saved = kAll};
}

}  // namespace cairn::guest::clock
