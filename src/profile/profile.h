#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>
#include "profile/ids.h"
#include "profile/language.h"
#include "profile/process.h"
#include "profile/string_table.h"

namespace cairn {

// The best source of names that was found for a module.
enum class NameSource : std::uint8_t {
  unknown,           // Not looked up, as in an imported profile.
  missing_file,      // The file was gone, or was another build.
  exported_symbols,  // Stripped: only what the loader needs.
  symbol_table,      // Functions, but no lines.
  debug_info,
};

// An executable or a shared library.
struct Module {
  std::string path;
  std::string build_id;         // Lower-case hex; empty if it has none.
  std::uint64_t load_bias = 0;  // An address in the process, less the same address in the file.
  NameSource names = NameSource::unknown;
  std::string started_as;                       // A program's name, if that was not its file's.
  std::uint64_t written_unix_microseconds = 0;  // Of its file, when it was recorded; or 0.

  // What reports call it.
  std::string_view name() const {
    return started_as.empty() ? std::string_view(path).substr(path.rfind('/') + 1) : started_as;
  }
  bool operator==(const Module&) const = default;
};

// A place in the source. What is not known is empty, or line 0.
struct Location {
  StringId function = StringId::empty;
  StringId file = StringId::empty;
  std::uint32_t line = 0;

  bool operator==(const Location&) const = default;
};

// One call instruction.
struct Frame {
  std::uint64_t address = 0;  // In the process: the return address less 1.
  ModuleId module = ModuleId::none;
  // Innermost first: the inlined calls, then the real function. Empty if nothing is known.
  std::vector<Location> locations;
  Language language = Language::native;

  bool operator==(const Frame&) const = default;
};

// A call stack: its innermost frame, and the stack of that frame's caller, whose id is smaller.
struct Stack {
  StackId caller = StackId::empty;
  FrameId frame{};

  bool operator==(const Stack&) const = default;
};

// What the blocks of a profile are.
enum class Subject : std::uint8_t {
  heap_blocks,
  pages,         // Mapped memory: `cairn run --pages`, or Massif's --pages-as-heap.
  java_objects,  // A JVM's heap.
};

struct SubjectTraits {
  std::string_view name;        // As JSON and digests give it.
  std::string_view block_noun;  // What reports call one block.
  Language type_language;       // Of the sites' types, and of frames in files that name none.
  // What is live is known only at garbage collections, and the program frees nothing itself.
  bool is_garbage_collected;
};

// In the order of Subject.
inline constexpr std::array<SubjectTraits, 3> kSubjects = {{
    {"heap", "block", Language::native, false},
    {"pages", "mapping", Language::native, false},
    {"java", "object", Language::java, true},
}};

// What a profile can know besides each site's live bytes, which all have.
enum class Measure : std::uint8_t {
  live_blocks,
  allocations,  // Their bytes and their number, over the whole run.
  short_lived,
  exit,  // The last snapshot is the heap at the end, so that leaks are known.
};

class Measures {
 public:
  Measures(std::initializer_list<Measure> measures = {}) {
    for (const Measure measure : measures) bits_.set(index_of(measure));
  }
  bool has(Measure measure) const { return bits_[index_of(measure)]; }
  bool operator==(const Measures&) const = default;

 private:
  std::bitset<8> bits_;
};

// Those of a file that counts blocks, but did not see them freed one by one.
inline Measures counted_measures() {
  return {Measure::live_blocks, Measure::allocations, Measure::exit};
}

// Those of a recording of cairn's own.
inline Measures recorded_measures(Subject subject) {
  if (kSubjects[index_of(subject)].is_garbage_collected) return counted_measures();
  return {Measure::live_blocks, Measure::allocations, Measure::short_lived, Measure::exit};
}

// How a digest was made.
struct DigestOrigin {
  std::vector<std::string> filters;  // As they were typed, a word each.
  bool has_every_process = false;    // All that `cairn check` would judge, and not just one.

  bool operator==(const DigestOrigin&) const = default;
};

// ELF's EM_X86_64.
inline constexpr std::uint16_t kX86_64Machine = 62;

// What a recording or any readable file becomes, and what every report is made from.
// Readers check it when they load it; everything after them trusts its ids.
struct Profile {
  StringTable strings;
  Table<ModuleId, Module> modules{1};  // Row 0 is ModuleId::none.
  Table<FrameId, Frame> frames;
  Table<StackId, Stack> stacks{1};  // Row 0 is StackId::empty.
  std::vector<Process> processes;   // In order of starting; never empty.
  std::vector<SharedHoldings> shared_holdings;
  // The stacks of the stand-in sites of a SharedPart: the program's, and the runtime's.
  std::array<StackId, 2> stand_in_stacks{};

  Subject subject = Subject::heap_blocks;
  std::uint16_t elf_machine = kX86_64Machine;  // The processor that it was recorded on.
  std::vector<TimeUnit> time_units;            // The axes that moments have, the default first.
  Measures measures = recorded_measures(Subject::heap_blocks);
  // Unless 0, every amount is an estimate, from one sample in about so many allocated bytes.
  std::uint64_t sample_interval_bytes = 0;
  // Unless 0, it is one of the numbered profiles of `cairn run --every`, and was taken then.
  std::uint64_t taken_unix_microseconds = 0;
  std::uint64_t began_unix_microseconds = 0;  // About when the recording began; or 0.

  // It has only the blocks that were made after `cairn attach` began, and its times count from
  // then.
  bool is_attached = false;

  bool complete = true;  // False if something is known to be missing; a warning says what.
  std::vector<std::string> warnings;
  std::optional<DigestOrigin> digest;  // Only if it was read from one.

  bool has(Measure measure) const { return measures.has(measure); }
  bool is_stand_in(StackId stack) const {
    return stack != StackId::empty && (stack == stand_in_stacks[0] || stack == stand_in_stacks[1]);
  }
  const SubjectTraits& traits() const { return kSubjects[index_of(subject)]; }
  bool operator==(const Profile&) const = default;
};

// For a file whose frames do not say what language they are in.
inline void set_usual_language(Profile& profile) {
  for (Frame& frame : profile.frames) {
    const Location source = frame.locations.empty() ? Location() : frame.locations.front();
    const bool is_python =
        frame.module == ModuleId::none && profile.subject == Subject::heap_blocks &&
        is_python_source(profile.strings[source.function], profile.strings[source.file]);
    frame.language = is_python ? Language::python : profile.traits().type_language;
  }
}

}  // namespace cairn
