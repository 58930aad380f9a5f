#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace cairn {

inline constexpr std::string_view kHeapRootLabel =
    "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.";
inline constexpr std::string_view kJavaRootLabel =
    "(heap allocation functions) Java objects that were left after a garbage collection";
inline constexpr std::string_view kPagesRootLabel =
    "(page allocation syscalls) mmap/mremap/brk, --alloc-fns, etc.";

struct LabelOptions {
  // Valgrind's --fullpath-after. With none, source files go by their base names. Otherwise a path
  // is cut after the first of these that it contains, or left whole.
  std::vector<std::string> fullpath_after;
  // Whether a nameless frame reads "??? (in /module+0xOFFSET)". Massif itself gives no offset.
  bool module_offsets = true;
};

// A frame's lines in a tree, such as "0x1094A8: main (prog.c:14)": innermost first, at least one.
std::vector<std::string> frame_labels(const Profile& profile, const Frame& frame,
                                      const LabelOptions& options, bool show_below_main);

// What one label says. The parts that it lacks are empty, or 0.
struct ParsedLabel {
  std::uint64_t address = 0;
  std::string_view function;
  std::string_view file;
  std::uint32_t line = 0;
  std::string_view module;
  std::optional<std::uint64_t> module_offset;
};
ParsedLabel parse_frame_label(std::string_view label);

// Whether a label stands for several places ("in 5 places, all below…") and not for a frame.
bool is_summary_label(std::string_view label);

// Whether a label ends as Massif's do. One that does not was probably cut off.
bool is_whole_label(std::string_view label);

// The format has no way to escape a line break, so each becomes a space.
std::string on_one_line(std::string text);

}  // namespace cairn
