#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "guest/clock/entries.h"
#include "guest/clock/state_map.h"

namespace cairn::guest::clock {

// A way out of translated code, to the dispatcher.
struct Exit {
  enum Kind : std::uint8_t {
    // A table had another target's translation, or none. These three match their Entry.
    missed_jump,
    missed_call,
    missed_return,
    // A direct branch, until it is linked. Likewise.
    call,
    jump,
    changed_code,
    stack_moved,
    system_call,
    uses_gs,
    unknown_instruction,
  };
  std::array<std::uint8_t, 17> code;
  StateMap state_map;
  std::uint32_t branch : 28;  // Where in the arena the distance of a direct branch lies.
  Kind kind : 4;
  std::uintptr_t pc;

  Entry entry() const { return static_cast<Entry>(kind); }
};

// From this point of a trace on, until the next mark, this is how the program stands.
struct Mark {
  std::uint16_t translation_offset;
  std::int16_t pc_offset;
  StateMap state_map;
};

// The translation of a stretch of the program: it is entered at the top, and left anywhere.
struct Trace {
  std::uintptr_t pc;
  std::uint32_t translation_offset;
  std::uint32_t first_mark;
};

// One mapping of the code cache, within reach of the code that it holds translations of, if it can
// be: translated code, its exits, and what maps it back.
class Arena {
 public:
  static constexpr std::size_t kMostBytes = 1 << 27;

  // With `near` 0, anywhere.
  bool map(std::uint32_t number, std::size_t bytes, std::uintptr_t near);
  bool is_near(std::uintptr_t pc) const;
  bool contains(std::uintptr_t address) const;
  bool has_code_at(std::uintptr_t address) const;
  // For two more traces.
  bool has_room() const;

  std::uint8_t* begin_trace(std::uintptr_t pc);
  void add_mark(const std::uint8_t* at, std::uintptr_t pc, StateMap state_map);
  Exit& add_exit(Exit::Kind kind, std::uintptr_t pc, StateMap state_map);
  void attach(Exit& exit, std::uint8_t* branch) const;
  const std::uint64_t& add_constant(std::uint64_t value);
  // Returns its exits.
  std::span<Exit> end_trace(std::uint8_t* end);

  // An exit's code stores a number: its arena's, and its place in that.
  static std::uint32_t number_in(std::uint64_t exit) { return exit / kMostBytes; }
  const Exit& exit_numbered(std::uint64_t exit) const;
  const Exit& miss(Entry table) const { return exits_.rows[static_cast<std::size_t>(table)]; }

  // Does nothing if the translation is out of reach.
  void link(const Exit& exit, std::uintptr_t translation) const;
  void unlink_all() const;
  void clear();

  // For an address in its code. It takes no lock.
  const Mark& mark_at(std::uintptr_t address, std::uintptr_t& pc) const;

  // How the program stands between looking in a table and being recognized there.
  static StateMap arriving(Entry table);

 private:
  template <class Row>
  struct FixedVector {
    Row* rows = nullptr;
    std::uint32_t count = 0;
    std::uint32_t capacity = 0;

    std::span<Row> all() const { return {rows, count}; }
  };

  std::uint8_t* base_ = nullptr;
  std::size_t bytes_ = 0;
  std::uint32_t number_ = 0;
  FixedVector<std::uint8_t> code_;
  FixedVector<Exit> exits_;
  FixedVector<Mark> marks_;
  FixedVector<Trace> traces_;
  FixedVector<std::uint64_t> constants_;
  std::uintptr_t to_dispatcher_ = 0;
  std::uint32_t first_new_exit_ = 0;
};

}  // namespace cairn::guest::clock
