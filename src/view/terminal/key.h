#pragma once

#include <cstdint>

namespace cairn {

// What a full-screen view reacts to.
struct Key {
  enum Kind : std::uint8_t {
    none,  // The time to wait has passed.
    redraw,
    interrupt,  // A signal has asked cairn to end, or the terminal is gone.
    character,
    up,
    down,
    left,
    right,
    page_up,
    page_down,
    home,
    end,
    enter,
    escape,
    backspace,
  };
  Kind kind = none;
  char byte = 0;  // Of a character, which in UTF-8 can take several keys.

  bool is(char wanted) const { return kind == character && byte == wanted; }
};

}  // namespace cairn
