#include "formats/massif/import.h"

#include <algorithm>

#include "base/error.h"
#include "formats/massif/scanning.h"
#include "formats/massif/snapshot_selection.h"
#include "formats/massif/text_limits.h"
#include "formats/sampled.h"

namespace cairn {
namespace {

// Massif joins the arguments without quoting them, so this is the best guess at what they were.
std::vector<std::string> command_words(std::string_view command) {
  std::vector<std::string> words;
  while (!(command = trimmed(command)).empty()) words.emplace_back(take_word(command));
  return words;
}

// cairn's own export of a sampled profile says so where Massif lists its options.
void interpret_description(Profile& profile, std::string_view description) {
  if (!consume(description, " --sample=")) return;
  const std::uint64_t interval = take_number(description).value_or(0);
  if (interval != 0) mark_as_sampled(profile, interval);
}

void interpret_roots(Profile& profile, Process& process) {
  for (std::size_t index = 0; index < process.timeline.size(); ++index) {
    const WrittenTree& tree = process.timeline[index].written_tree;
    if (tree.empty()) continue;
    const std::string_view root = profile.strings[tree.front().label];
    if (root.starts_with("(page allocation")) profile.subject = Subject::pages;
    if (root.starts_with("curB :") && !process.peak) {
      process.peak = index;
      if (process.written_header) process.written_header->is_execution_tree = true;
      profile.warnings.push_back(fmt::format(
          "this is an execution tree, whose snapshots are measures and not moments: only snapshot "
          "{} (curB) holds live bytes, and the peak is not known",
          index));
    }
  }
}

}  // namespace

Profile start_import() {
  Profile profile;
  profile.measures = {};
  profile.processes.emplace_back();
  return profile;
}

Moment moment_at(TimeUnit unit, std::uint64_t time) {
  if (unit == TimeUnit::bytes) return {.bytes = time};
  if (unit == TimeUnit::instructions) return {.instructions = time};
  if (time > UINT64_MAX / 1000) throw Error("a time of {} ms is too large to be real", time);
  return {.microseconds = time * 1000};
}

void check_tree_depth(std::size_t depth, std::size_t line) {
  if (depth <= kDeepestTree) return;
  throw Error("line {}: the tree is deeper than the limit of {} levels", line, kDeepestTree);
}

void report_missing(Profile& profile, std::string warning) {
  profile.complete = false;
  profile.warnings.push_back(std::move(warning));
}

void report_missing(Profile& profile, const Tally& tally, std::string_view noun,
                    std::string_view fault) {
  if (tally) profile.complete = false;
  report_doubt(profile, tally, noun, fault);
}

void report_doubt(Profile& profile, const Tally& tally, std::string_view noun,
                  std::string_view doubt) {
  if (tally) profile.warnings.push_back(fmt::format("{}: {}", tally.places(noun), doubt));
}

std::string Tally::places(std::string_view noun) const {
  if (count_ == 1) return fmt::format("{} {}", noun, first_);
  return fmt::format("{} {} and {} more", noun, first_, count_ - 1);
}

void finish_import(Profile& profile) {
  Process& process = profile.processes.front();
  if (process.written_header) {
    process.command = command_words(process.written_header->command);
    interpret_description(profile, process.written_header->description);
  }
  interpret_roots(profile, process);
  const auto time_of = [&](const Snapshot& snapshot) {
    return time_in(profile.time_units.front(), snapshot.time);
  };
  if (!std::ranges::is_sorted(process.timeline, {}, time_of)) {
    profile.warnings.emplace_back("time runs backwards between some snapshots");
  }
}

}  // namespace cairn
