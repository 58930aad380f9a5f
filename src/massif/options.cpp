#include "massif/options.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <limits>

#include "analysis/name_list.h"
#include "base/plain_text.h"
#include "launch/output_name.h"

namespace cairn::massif {
namespace {

// One --name=value.
class Setting {
 public:
  explicit Setting(std::string_view word)
      : word_(word), name_(word.substr(0, word.find('='))), value_(word.substr(name_.size() + 1)) {}

  std::string_view name() const { return name_; }
  std::string text() const { return std::string(value_); }

  [[noreturn]] void refuse(std::string_view why) const {
    throw Error("Bad option: {}: {}", printable(word_), why);
  }

  bool yes_or_no() const {
    if (value_ != "yes" && value_ != "no") refuse("expected yes or no");
    return value_ == "yes";
  }

  template <class Number>
  Number number(Number least, Number most) const {
    const std::string_view digits = value_.substr(value_.starts_with('+') ? 1 : 0);
    Number number{};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (error != std::errc() || end != digits.end() || !(number >= least && number <= most)) {
      refuse(fmt::format("expected a number from {} to {}", least, most));
    }
    return number;
  }

  std::string file_pattern() const {
    if (value_.empty()) refuse("expected the name of a file");
    return text();
  }

 private:
  std::string_view word_;
  std::string_view name_;
  std::string_view value_;
};

// Those that the file's desc: line repeats.
bool apply_massif_option(const Setting& setting, Options& options) {
  const std::string_view name = setting.name();
  Rules& rules = options.rules;
  if (name == "--heap") {
    options.counts_heap = setting.yes_or_no();
  } else if (name == "--heap-admin") {
    rules.heap_admin_bytes = setting.number(0U, 1024U);
  } else if (name == "--stacks") {
    options.launch.settings.measure_stacks = setting.yes_or_no();
  } else if (name == "--pages-as-heap") {
    rules.subject = setting.yes_or_no() ? Subject::pages : Subject::heap_blocks;
  } else if (name == "--depth") {
    options.file.tree.depth = setting.number(1U, 200U);
  } else if (name == "--alloc-fn") {
    options.alloc_fns.push_back(setting.text());
  } else if (name == "--ignore-fn") {
    options.ignore_fns.push_back(setting.text());
  } else if (name == "--threshold") {
    options.file.tree.threshold_percent = setting.number(0.0, 100.0);
  } else if (name == "--peak-inaccuracy") {
    rules.peak_inaccuracy_percent = setting.number(-1e100, 1e100);
  } else if (name == "--time-unit") {
    const std::optional<TimeUnit> unit = time_unit_named(setting.text());
    if (!unit) setting.refuse("expected i, ms or B");
    rules.time_unit = *unit;
  } else if (name == "--detailed-freq") {
    rules.detailed_frequency = setting.number(1U, 1'000'000U);
  } else if (name == "--max-snapshots") {
    rules.max_snapshots = setting.number(10U, 1000U);
  } else if (name == "--massif-out-file") {
    options.out_file = setting.file_pattern();
  } else if (name == "--alignment") {
    if (!std::has_single_bit(setting.number(16U, 4096U))) setting.refuse("expected a power of 2");
  } else if (name == "--xtree-memory") {
    if (setting.text() != "none") setting.refuse("not supported; `cairn run` counts allocations");
  } else {
    return is_any(name, {"--xtree-memory-file", "--redzone-size"});
  }
  return true;
}

bool apply_valgrind_option(const Setting& setting, Options& options) {
  const std::string_view name = setting.name();
  ledger::Settings& settings = options.launch.settings;
  if (name == "--tool") {
    if (setting.text() != "massif") setting.refuse("cairn stands in for Massif only");
  } else if (name == "--demangle") {
    options.names.demangle = setting.yes_or_no();
  } else if (name == "--read-inline-info") {
    options.names.inlined = setting.yes_or_no();
  } else if (name == "--show-below-main") {
    options.file.tree.show_below_main = setting.yes_or_no();
  } else if (name == "--fullpath-after") {
    options.file.labels.fullpath_after.push_back(setting.text());
  } else if (name == "--extra-debuginfo-path") {
    options.names.debug_folders.resize(1);
    options.names.debug_folders.push_back(setting.text());
  } else if (name == "--trace-children") {
    settings.follow_execs = setting.yes_or_no();
  } else if (name == "--trace-children-skip") {
    options.launch.skipped_programs.assign(1, "");
    for (const char c : setting.text()) {
      if (c == ',') options.launch.skipped_programs.emplace_back();
      if (c != ',') options.launch.skipped_programs.back() += c;
    }
  } else if (name == "--run-libc-freeres") {
    settings.free_libc_at_exit = setting.yes_or_no();
  } else if (name == "--run-cxx-freeres") {
    settings.free_libcxx_at_exit = setting.yes_or_no();
  } else if (name == "--log-file") {
    options.log_file = setting.file_pattern();
  } else if (name == "--log-fd") {
    options.log_descriptor = setting.number(-1, std::numeric_limits<int>::max());
    options.log_file.clear();
  } else if (name == "--always-translate") {
    settings.count_instructions = setting.yes_or_no();
  } else if (name == "--max-stacks") {
    settings.max_stacks = setting.number(1U, ledger::kMaxStacks);
  } else {
    return false;
  }
  return true;
}

// These concern Valgrind's own machinery, or the errors that other tools report.
bool changes_no_profile(std::string_view word) {
  return is_any(word, {"-v", "--verbose", "-s", "--xml=no", "--merge-recursive-frames=0",
                       "--vgdb-stop-at=none"}) ||
         starts_with_any(
             word,
             {"--num-callers=", "--command-line-only=", "--child-silent-after-fork=",
              "--time-stamp=", "--track-fds=", "--keep-debuginfo=", "--read-var-info=",
              "--allow-mismatched-debuginfo=", "--dsymutil=", "--soname-synonyms=",
              // Errors.
              "--error-limit=", "--error-exitcode=", "--error-markers=", "--exit-on-first-error=",
              "--show-error-list=", "--suppressions=", "--default-suppressions=",
              "--gen-suppressions=", "--input-fd=", "--show-emwarns=", "--sigill-diagnostics=",
              // The simulated machine.
              "--vgdb=", "--vgdb-poll=", "--vgdb-prefix=", "--vgdb-shadow-registers=",
              "--max-stackframe=", "--main-stacksize=", "--valgrind-stacksize=", "--max-threads=",
              "--fair-sched=", "--smc-check=", "--sim-hints=", "--kernel-variant=",
              "--num-transtab-sectors=", "--avg-transtab-entry-size=", "--aspace-minaddr=",
              "--unw-stack-scan-", "--resync-filter=", "--px-", "--vex-"});
}

void apply_word(std::string word, Options& options) {
  // --TOOL:option is for that tool alone.
  if (const std::size_t colon = word.find(':'); word.starts_with("--") && colon < word.find('=')) {
    if (!word.starts_with("--massif:")) return;
    word.erase(2, colon - 1);
  }
  if (word == "-q" || word == "--quiet") {
    options.is_quiet = true;
  } else if (word == "-h" || word == "--help") {
    options.action = Options::Action::show_help;
  } else if (word == "--version") {
    options.action = Options::Action::show_version;
  } else if (!changes_no_profile(word)) {
    const bool has_value = word.find('=') != std::string::npos;
    if (has_value && apply_massif_option(Setting(word), options)) {
      std::optional<std::string>& description = options.file.description;
      description = description ? *description + ' ' + word : word;
    } else if (!has_value || !apply_valgrind_option(Setting(word), options)) {
      if (starts_with_any(word, {"--trace-children-skip-by-arg=", "--log-socket=", "--xml",
                                 "--vgdb-", "--merge-recursive-frames=", "--debuginfo-server=",
                                 "--require-text-symbol="})) {
        throw Error("Bad option: {}: cairn does not support it", printable(word));
      }
      throw Error("Unknown option: {}", printable(word));
    }
  }
}

void check_file_pattern(std::string_view option, const std::string& pattern) {
  try {
    file_name_for(pattern, 0);
  } catch (const Error& error) {
    throw Error("Bad option: {}={}", option, printable(error.what()));
  }
}

// What only the last word on a subject decides.
void conclude(Options& options) {
  check_file_pattern("--massif-out-file", options.out_file);
  check_file_pattern("--log-file", options.log_file);
  if (options.launch.command.empty()) throw Error("no program specified");

  // Allocation functions come off before the depth counts. Those that are built in show up only
  // where a program's own operator new calls another, or malloc.
  const std::uint32_t spare_frames = options.alloc_fns.empty() ? 2 : 50;
  options.launch.settings.depth = options.file.tree.depth + spare_frames;
  options.launch.settings.pages = options.rules.subject == Subject::pages;
  if (!options.counts_heap) options.rules.detailed_frequency = UINT32_MAX;  // No trees.
  options.launch.settings.count_instructions |= options.rules.time_unit == TimeUnit::instructions;
  options.rules.are_stamps_instructions = options.launch.settings.count_instructions;
}

}  // namespace

Options parse_options(std::span<const std::string> words, std::span<const std::string> defaults) {
  const auto end = std::ranges::find_if(
      words, [](const std::string& word) { return word == "--" || !word.starts_with('-'); });
  Options options;
  options.launch.command.assign(end != words.end() && *end == "--" ? end + 1 : end, words.end());
  if (std::find(words.begin(), end, "--command-line-only=yes") == end) {
    for (const std::string& word : defaults) apply_word(word, options);
  }
  for (const std::string& word : std::span(words.begin(), end)) apply_word(word, options);
  if (options.action == Options::Action::profile) conclude(options);
  return options;
}

std::string file_name_for(std::string_view pattern, std::uint32_t pid) {
  // %n counts a process's files, and each has one.
  return expand_output_name(pattern, pid, /*is_strict=*/true, /*sequence=*/1);
}

}  // namespace cairn::massif
