#include "view/terminal/top.h"

#include <memory>
#include <thread>

#include "cli/commands.h"
#include "cli/input.h"
#include "record/session/recording_reader.h"
#include "view/terminal/live_explorer.h"
#include "view/terminal/terminal.h"
#include "view/text/summary.h"

namespace cairn::cli {
namespace {

using TopClock = std::chrono::steady_clock;

struct TopArguments {
  std::uint32_t pid = 0;
  double interval_seconds = 1;
  std::uint32_t iterations = 0;
};

// The process on view. A recorded pid is followed through exec; cairn's own stands for whichever
// of its processes holds the most.
class Watched {
 public:
  explicit Watched(std::uint32_t pid) : pid_(pid), recording_(RecordingReader::of_process(pid)) {
    is_launcher_ = recording_.was_launched_by(pid);
    if (!find_ledger()) {
      throw is_launcher_
          ? Error("process {} is recording no program at present", pid)
          : Error("process {0} is not being recorded; to begin now: cairn attach {0}", pid);
    }
  }

  bool has_ended() { return !ledger_->is_in_use() && !find_ledger(); }

  Profile read() {
    if (is_launcher_) choose_ledger();
    return recording_.read_one(*ledger_, symbolizer_);
  }
  std::uint32_t number() const { return ledger_->number(); }

 private:
  bool choose_ledger() {
    std::optional<LedgerReader> best;
    for (LedgerReader& ledger : recording_.running()) {
      if (!is_launcher_ && ledger.header().pid != pid_) continue;
      if (!best || ledger.header().now.bytes > best->header().now.bytes) best = std::move(ledger);
    }
    if (!best) return false;
    ledger_ = std::move(best);
    return true;
  }

  // Between a program and the one that it execs, there is a moment with no ledger.
  bool find_ledger() {
    const TopClock::time_point patience_ends = TopClock::now() + std::chrono::seconds(1);
    while (!choose_ledger()) {
      const bool has_exited = !is_launcher_ && ledger_ && ledger_->header().has_exited != 0;
      if (has_exited || ::kill(static_cast<pid_t>(pid_), 0) != 0 ||
          !RecordingReader::is_recording(recording_.folder()) || TopClock::now() > patience_ends) {
        return false;
      }
      ::usleep(10'000);
    }
    return true;
  }

  std::uint32_t pid_;
  RecordingReader recording_;
  bool is_launcher_ = false;
  std::optional<LedgerReader> ledger_;  // Open, it can be read after the folder is gone.
  Symbolizer symbolizer_{recording_.name_options()};
};

std::string plain_frame(const TopView& view) {
  const SummaryOptions fitted = summary_options_for(STDOUT_FILENO);
  return view.render({fitted.colour, fitted.width}).text();
}

// Where the frames go: each in place of the last on a terminal, and otherwise one after another.
class TopDisplay {
 public:
  TopDisplay(const TopView& view, bool may_use_terminal) : view_(view) {
    if (may_use_terminal) terminal_ = Terminal::open(summary_options_for(STDOUT_FILENO).colour);
  }

  bool is_exploring() const { return tree_ != nullptr; }

  // After the view has been updated. A tree that shows an earlier moment stays as it is.
  void show_new_frame() {
    if (!terminal_) return print_frame();
    if (tree_ && tree_->explorer.is_at_end()) {
      tree_ = std::make_unique<LiveExplorer>(view_.profile(), *tree_);
    }
    draw();
  }

  // It stays on the screen.
  void print_last_frame() {
    terminal_.reset();
    print_frame();
  }

  // False if the user has quit.
  bool wait(std::chrono::milliseconds limit) {
    if (!terminal_) {
      std::this_thread::sleep_for(limit);
      return true;
    }
    const Key key = terminal_->wait(limit);
    if (key.kind == Key::none) return true;
    if (!press(key)) return false;
    draw();
    return true;
  }

 private:
  void print_frame() {
    write_stdout((std::exchange(has_printed_, true) ? "\n" : "") + plain_frame(view_));
  }

  bool press(Key key) {
    if (!tree_) {
      if (key.kind == Key::interrupt || key.is('q') || key.is('Q')) return false;
      if (key.kind == Key::redraw || key.kind == Key::escape) return true;
      tree_ = std::make_unique<LiveExplorer>(view_.profile());
      if (key.kind != Key::character) return true;
    }
    const Explorer::Outcome outcome = tree_->explorer.press(key);
    if (outcome == Explorer::Outcome::back) tree_.reset();
    return outcome != Explorer::Outcome::quit;
  }

  void draw() {
    const std::size_t width = terminal_->width();
    const std::size_t height = terminal_->height();
    if (tree_) return terminal_->show(tree_->explorer.render(width, height));
    Screen frame = view_.render({false, width, height - 1});
    while (frame.height() + 1 < height) frame.line();
    frame.line({{"? help  q quit  → show the callers, and Esc to come back", Style::faint}});
    terminal_->show(frame);
  }

  const TopView& view_;
  std::unique_ptr<Terminal> terminal_;
  std::unique_ptr<LiveExplorer> tree_;
  bool has_printed_ = false;
};

constexpr std::chrono::milliseconds kTopSlice(100);

// False if the user has quit.
bool wait_for_frame(TopClock::time_point due, Watched& watched, TopDisplay& display) {
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(due - TopClock::now());
    if (!display.wait(std::clamp(left, kTopSlice.zero(), kTopSlice))) return false;
  } while (TopClock::now() < due && !watched.has_ended());
  return true;
}

void watch_top(const TopArguments& arguments) {
  if (!(arguments.interval_seconds >= 0.01 && arguments.interval_seconds <= 86'400)) {
    throw Error("--interval must be from 0.01 to 86400 seconds");
  }
  const auto interval = std::chrono::duration_cast<TopClock::duration>(
      std::chrono::duration<double>(arguments.interval_seconds));
  Watched watched(arguments.pid);
  TopView view;
  TopDisplay display(view, arguments.iterations != 1);
  for (std::uint32_t frames = 1;; ++frames) {
    const TopClock::time_point started = TopClock::now();
    const bool has_ended = watched.has_ended();
    Profile profile = watched.read();
    view.update(std::move(profile), watched.number());
    if (has_ended || frames == arguments.iterations) break;
    display.show_new_frame();
    // A huge profile is not read for more than half of the time.
    const TopClock::time_point due = started + std::max(interval, 2 * (TopClock::now() - started));
    if (!wait_for_frame(due, watched, display)) return;
  }
  // The tree is not taken from under a user who is reading it.
  if (display.is_exploring()) display.show_new_frame();
  while (display.is_exploring() && display.wait(kTopSlice)) {
  }
  display.print_last_frame();
}

}  // namespace

void add_top_command(CLI::App& app) {
  const auto arguments = std::make_shared<TopArguments>();
  CLI::App& command = *app.add_subcommand(
      "top", "Watch who holds a running program's heap, and whose share grows fastest");
  command
      .add_option("PID", arguments->pid,
                  "A recorded process; or cairn's own, for its largest process")
      ->required()
      ->type_name("");
  command.add_option("--interval", arguments->interval_seconds, "The time between frames")
      ->type_name("SECONDS")
      ->capture_default_str();
  command
      .add_option("-n,--iterations", arguments->iterations,
                  "Stop after so many frames (default: when the program ends)")
      ->check(CLI::Range(1U, UINT32_MAX).description(""))
      ->type_name("N");
  command.callback([arguments] { watch_top(*arguments); });
}

}  // namespace cairn::cli
