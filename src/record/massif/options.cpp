#include "record/massif/options.h"
#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <limits>
#include "base/name_list.h"
#include "base/plain_text.h"
#include "ledger/recordability.h"
#include "record/launch/run_outputs.h"
#include "record/massif/core_options.h"
#include "record/massif/option_files.h"

namespace cairn::massif {

std::string file_name_for(std::string_view pattern, std::uint32_t pid, std::uint32_t ordinal) {
  std::string numbered;
  bool is_code = false;  // Whether the last character was a % that starts a code.
  for (const char c : pattern) {
    numbered += c;
    if (is_code && c == 'p' && ordinal > 1) numbered += fmt::format("-{}", ordinal);
    is_code = !is_code && c == '%';
  }
  // %n counts a process's files, and each has one.
  return expand_output_name(numbered, pid, /*is_strict=*/true, /*sequence=*/1);
}

namespace {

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
    options.was_time_unit_given = true;
  } else if (name == "--detailed-freq") {
    rules.detailed_frequency = setting.number(1U, 1'000'000U);
  } else if (name == "--max-snapshots") {
    rules.max_snapshots = setting.number(10U, 1000U);
  } else if (name == "--massif-out-file") {
    options.out_file = setting.file_pattern();
  } else if (name == "--alignment") {
    rules.alignment = setting.number(16U, 4096U);
    if (!std::has_single_bit(rules.alignment)) setting.refuse("expected a power of 2");
  } else if (name == "--realloc-zero-bytes-frees") {
    if (!setting.yes_or_no()) setting.refuse("cairn leaves that to the program's own allocator");
  } else if (is_any(name, {"--trace-malloc", "--xtree-compress-strings"})) {
    setting.yes_or_no();
  } else if (name == "--xtree-memory") {
    if (setting.text() != "none") setting.refuse("not supported; `cairn run` counts allocations");
  } else {
    return name == "--xtree-memory-file";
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
  } else if (name == "--enable-debuginfod") {
    options.names.debuginfod = setting.yes_or_no();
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
    return accept_core_option(setting, options.warnings);
  }
  return true;
}

void apply_word(std::string word, Options& options) {
  // --TOOL:option is for that tool alone.
  if (const std::size_t colon = word.find(':'); word.starts_with("--") && colon < word.find('=')) {
    if (!word.starts_with("--massif:")) return;
    word.erase(2, colon - 1);
  }
  if (word == "-q" || word == "--quiet") {
    options.is_quiet = true;
  } else if (is_any(word, {"-h", "--help", "--help-debug", "--help-dyn-options"})) {
    options.action = Options::Action::show_help;
  } else if (word == "--version") {
    options.action = Options::Action::show_version;
  } else if (!is_any(word, {"-v", "--verbose", "-d", "-s"})) {
    const bool has_value = word.find('=') != std::string::npos;
    if (has_value && apply_massif_option(Setting(word), options)) {
      std::optional<std::string>& description = options.file.description;
      description = description ? *description + ' ' + word : word;
    } else if (!has_value || !apply_valgrind_option(Setting(word), options)) {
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

// Settings that depend on the last of several options are applied after all are read.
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
  if (__ehdr_start.e_machine != EM_X86_64 && !options.was_time_unit_given) {
    options.rules.time_unit = TimeUnit::bytes;
    if (!options.is_quiet) {
      options.warnings.emplace_back(
          "time is in bytes (--time-unit=B), as instructions can be counted only on x86-64");
    }
  }
  options.launch.settings.count_instructions |= options.rules.time_unit == TimeUnit::instructions;
}

}  // namespace

Options parse_options(std::span<const std::string> words) {
  const auto end = std::ranges::find_if(
      words, [](const std::string& word) { return word == "--" || !word.starts_with('-'); });
  Options options;
  options.launch.command.assign(end != words.end() && *end == "--" ? end + 1 : end, words.end());
  if (std::find(words.begin(), end, "--command-line-only=yes") == end) {
    for (const OptionSource& source : read_option_sources(options.warnings)) {
      try {
        for (const std::string& word : source.words) apply_word(word, options);
      } catch (const Error& error) {
        throw Error("{} (in {})", error.what(), printable(source.name));
      }
    }
  }
  for (const std::string& word : std::span(words.begin(), end)) apply_word(word, options);
  if (options.action == Options::Action::profile) conclude(options);
  return options;
}

}  // namespace cairn::massif
