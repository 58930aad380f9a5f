#pragma once

#include <termios.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string_view>

#include "base/descriptor.h"

namespace cairn::cli {

// Standard output, for frames that follow one another. A terminal shows each in place of the last,
// and is left as it was found; anything else gets them in turn.
class LiveScreen {
 public:
  explicit LiveScreen(bool in_place);
  LiveScreen(const LiveScreen&) = delete;
  LiveScreen& operator=(const LiveScreen&) = delete;
  ~LiveScreen();

  static bool is_terminal();
  // The terminal's, or 0.
  static std::size_t rows();

  void show(std::string_view frame);

  enum class Event : std::uint8_t { none, redraw, quit };
  Event wait(std::chrono::milliseconds limit);

 private:
  void enter();
  void leave();
  Event take_signal();

  bool in_place_;
  bool has_shown_ = false;
  std::optional<termios> keyboard_;  // As it was.
  sigset_t mask_{};                  // Likewise.
  Descriptor signals_;
};

}  // namespace cairn::cli
