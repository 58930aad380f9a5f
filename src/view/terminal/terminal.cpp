#include "view/terminal/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <cstdlib>
#include <cstring>

#include "base/error.h"

// Its macros would replace members named `erase`, `clear` or `move`.
#define NCURSES_NOMACROS
#include <curses.h>

namespace cairn {
namespace {

enum ColourPair : std::uint8_t { kAccentPair = 1, kWarningPair };

attr_t attributes_of(Style style, bool has_colour) {
  switch (style) {
    case Style::plain: break;
    case Style::strong: return A_BOLD;
    case Style::faint: return A_DIM;
    case Style::accent: return has_colour ? static_cast<attr_t>(COLOR_PAIR(kAccentPair)) : A_NORMAL;
    case Style::warning: return has_colour ? static_cast<attr_t>(COLOR_PAIR(kWarningPair)) : A_BOLD;
    case Style::selected: return A_REVERSE;
  }
  return A_NORMAL;
}

Key key_of(int code) {
  constexpr int kEscape = 27;
  constexpr int kDelete = 127;
  switch (code) {
    case KEY_UP: return {Key::up};
    case KEY_DOWN: return {Key::down};
    case KEY_LEFT: return {Key::left};
    case KEY_RIGHT: return {Key::right};
    case KEY_PPAGE: return {Key::page_up};
    case KEY_NPAGE: return {Key::page_down};
    case KEY_HOME: return {Key::home};
    case KEY_END: return {Key::end};
    case KEY_ENTER:
    case '\r':
    case '\n': return {Key::enter};
    case kEscape: return {Key::escape};
    case KEY_BACKSPACE:
    case kDelete:
    case '\b': return {Key::backspace};
    default:
      return code > UINT8_MAX ? Key{Key::redraw} : Key{Key::character, static_cast<char>(code)};
  }
}

Key read_key() {
  const int code = ::wgetch(stdscr);
  return code == ERR ? Key{} : key_of(code);
}

}  // namespace

std::unique_ptr<Terminal> Terminal::open(bool colour) {
  const char* const kind = std::getenv("TERM");
  if (::isatty(STDOUT_FILENO) == 0 || (kind != nullptr && std::string_view(kind) == "dumb")) {
    return nullptr;
  }
  std::unique_ptr<Terminal> terminal(new Terminal());
  return terminal->start(colour) ? std::move(terminal) : nullptr;
}

// Signals are read between keys, so that none ends cairn before the terminal is restored.
Terminal::Terminal() {
  sigset_t taken;
  ::sigemptyset(&taken);
  for (std::size_t index = 0; index < kSignals.size(); ++index) {
    ::sigaddset(&taken, kSignals[index]);
    ::sigaction(kSignals[index], nullptr, &old_actions_[index]);
  }
  signals_ = Descriptor(::signalfd(-1, &taken, SFD_CLOEXEC));
  if (!signals_) throw Error("cannot watch for signals: {}", std::strerror(errno));
  ::sigprocmask(SIG_BLOCK, &taken, &old_mask_);
}

bool Terminal::start(bool colour) {
  // Standard input may be the profile.
  keyboard_ = ::isatty(STDIN_FILENO) != 0 ? stdin : std::fopen("/dev/tty", "re");
  if (keyboard_ == nullptr) return false;
  // cairn's text is UTF-8, whatever the locale says.
  if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) std::setlocale(LC_CTYPE, "");
  // A server often has no description of the terminal from which one logs in.
  for (const char* const kind : {static_cast<const char*>(std::getenv("TERM")), "xterm", "vt100"}) {
    if (screen_ == nullptr && kind != nullptr) screen_ = ::newterm(kind, stdout, keyboard_);
  }
  if (screen_ == nullptr) return false;
  constexpr int kEscapeMilliseconds = 50;
  // A terminal that lacks one of these is still usable.
  ::cbreak();
  ::noecho();
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  ::set_escdelay(kEscapeMilliseconds);
  ::typeahead(-1);
  ::curs_set(0);
  has_colour_ = colour && ::has_colors() && ::start_color() == OK && ::use_default_colors() == OK &&
                ::init_pair(kAccentPair, COLOR_CYAN, -1) == OK &&
                ::init_pair(kWarningPair, COLOR_YELLOW, -1) == OK;
  return true;
}

Terminal::~Terminal() {
  if (screen_ != nullptr) {
    ::endwin();
    ::delscreen(screen_);
  }
  if (keyboard_ != nullptr && keyboard_ != stdin) std::fclose(keyboard_);
  std::setlocale(LC_CTYPE, "C");
  // ncurses leaves handlers of its own behind.
  for (std::size_t index = 0; index < kSignals.size(); ++index) {
    ::sigaction(kSignals[index], &old_actions_[index], nullptr);
  }
  ::sigprocmask(SIG_SETMASK, &old_mask_, nullptr);
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): ncurses keeps the screen in globals.
std::size_t Terminal::width() const { return static_cast<std::size_t>(::getmaxx(stdscr)); }
std::size_t Terminal::height() const { return static_cast<std::size_t>(::getmaxy(stdscr)); }
// NOLINTEND(readability-convert-member-functions-to-static)

void Terminal::show(const Screen& frame) {
  ::werase(stdscr);
  for (std::size_t row = 0; row < std::min(frame.height(), height()); ++row) {
    // A line that is too long runs into the next, which is then cleared.
    ::wmove(stdscr, static_cast<int>(row), 0);
    ::wclrtoeol(stdscr);
    for (const Span& span : frame.lines()[row]) {
      ::wattrset(stdscr, static_cast<int>(attributes_of(span.style, has_colour_)));
      ::waddstr(stdscr, span.text.c_str());
    }
  }
  ::wrefresh(stdscr);
}

Key Terminal::wait(std::chrono::milliseconds limit) {
  std::array<pollfd, 2> sources = {{{signals_.get(), POLLIN}, {::fileno(keyboard_), POLLIN}}};
  // ncurses may hold a key that it read while it looked for the end of an escape sequence.
  if (const Key key = read_key(); key.kind != Key::none) return key;
  if (::poll(sources.data(), sources.size(), static_cast<int>(limit.count())) < 0) {
    return {errno == EINTR ? Key::none : Key::interrupt};
  }
  if (sources[0].revents != 0) return take_signal();
  if ((sources[1].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) return {Key::interrupt};
  return read_key();
}

Key Terminal::take_signal() {
  signalfd_siginfo signal{};
  if (::read(signals_.get(), &signal, sizeof signal) != sizeof signal) return {Key::interrupt};
  if (signal.ssi_signo == SIGTSTP) {
    ::endwin();
    std::raise(SIGSTOP);
    ::wrefresh(stdscr);
  } else if (signal.ssi_signo != SIGWINCH) {
    return {Key::interrupt};
  }
  if (winsize size{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0) {
    ::resize_term(size.ws_row, size.ws_col);
  }
  ::clearok(curscr, true);
  return {Key::redraw};
}

}  // namespace cairn
