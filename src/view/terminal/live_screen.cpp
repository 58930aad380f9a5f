#include "view/terminal/live_screen.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include <array>
#include <cstdio>

#include "cli/input.h"

namespace cairn::cli {

LiveScreen::LiveScreen(bool in_place) : in_place_(in_place) {
  if (!in_place) return;
  sigset_t taken;
  ::sigemptyset(&taken);
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP, SIGWINCH}) {
    ::sigaddset(&taken, signal);
  }
  ::sigprocmask(SIG_BLOCK, &taken, &mask_);
  signals_ = Descriptor(::signalfd(-1, &taken, SFD_CLOEXEC));
  enter();
}

LiveScreen::~LiveScreen() {
  if (!in_place_) return;
  leave();
  ::sigprocmask(SIG_SETMASK, &mask_, nullptr);
}

bool LiveScreen::is_terminal() {
  const char* const kind = std::getenv("TERM");
  return ::isatty(STDOUT_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t LiveScreen::rows() {
  winsize size{};
  ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return size.ws_row;
}

void LiveScreen::enter() {
  if (termios keys{}; ::tcgetattr(STDIN_FILENO, &keys) == 0) {
    keyboard_ = keys;
    keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    ::tcsetattr(STDIN_FILENO, TCSANOW, &keys);
  }
  std::fputs("\033[?1049h\033[?25l\033[?7l", stdout);  // The other screen, no cursor, no wrapping.
  std::fflush(stdout);
}

void LiveScreen::leave() {
  std::fputs("\033[?7h\033[?25h\033[?1049l", stdout);
  std::fflush(stdout);
  if (keyboard_) ::tcsetattr(STDIN_FILENO, TCSAFLUSH, &*keyboard_);
}

void LiveScreen::show(std::string_view frame) {
  if (!in_place_) {
    write_stdout((std::exchange(has_shown_, true) ? "\n" : "") + std::string(frame));
    return;
  }
  // Each line is cleared as it is reached, since clearing them all first would flicker.
  std::string text = "\033[H\033[K";
  frame.remove_suffix(frame.ends_with('\n') ? 1 : 0);
  std::size_t room = rows();
  for (const char letter : frame) {
    if (letter == '\n' && --room == 0) break;
    text += letter;
    if (letter == '\n') text += "\033[K";
  }
  write_stdout(text + "\033[J");
}

LiveScreen::Event LiveScreen::wait(std::chrono::milliseconds limit) {
  std::array<pollfd, 2> sources = {
      {{signals_.get(), POLLIN}, {keyboard_ ? STDIN_FILENO : -1, POLLIN}}};
  ::poll(sources.data(), sources.size(), static_cast<int>(limit.count()));
  if (sources[0].revents != 0) return take_signal();
  if (sources[1].revents == 0) return Event::none;
  char key = 0;
  return ::read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q' ? Event::quit : Event::none;
}

LiveScreen::Event LiveScreen::take_signal() {
  signalfd_siginfo signal{};
  if (::read(signals_.get(), &signal, sizeof signal) != sizeof signal) return Event::none;
  if (signal.ssi_signo == SIGWINCH) return Event::redraw;
  if (signal.ssi_signo != SIGTSTP) return Event::quit;
  leave();
  std::raise(SIGSTOP);
  enter();
  return Event::redraw;
}

}  // namespace cairn::cli
