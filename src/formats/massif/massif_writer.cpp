#include "formats/massif/massif_writer.h"

#include <fmt/core.h>

#include <iterator>

#include "formats/massif/tree_walk.h"

namespace cairn {

std::string write_massif(const Profile& profile, const Process& process,
                         const MassifFileOptions& options) {
  const MassifSeries series = massif_series(profile, process, options);
  std::string text;
  const auto out = std::back_inserter(text);
  bool starts_line = true;
  for (const char c : series.header.description) {
    if (starts_line) text += "desc:";
    text += c;
    starts_line = c == '\n';
  }
  fmt::format_to(out, "cmd: {}\ntime_unit: {}\n", series.header.command,
                 time_unit_name(series.time_unit));

  for (std::size_t number = 0; number < series.rows.size(); ++number) {
    const auto& [time, snapshot, tree] = series.rows[number];
    const std::string_view kind = !tree ? "empty" : number == series.peak ? "peak" : "detailed";
    fmt::format_to(out,
                   "#-----------\nsnapshot={}\n#-----------\ntime={}\nmem_heap_B={}\n"
                   "mem_heap_extra_B={}\nmem_stacks_B={}\nheap_tree={}\n",
                   number, time, snapshot->heap_bytes, snapshot->extra_bytes, snapshot->stack_bytes,
                   kind);
    if (!tree) continue;
    TreeWalk walk;
    for (const WrittenNode& node : *tree) {
      text.append(walk.depth(), ' ');
      fmt::format_to(out, "n{}: {} {}\n", node.children, node.bytes, (*series.labels)[node.label]);
      walk.pass(node);
    }
  }
  return text;
}

}  // namespace cairn
