#pragma once

#include <cstdint>

// The field numbers of docs/internals/file-format.md. A number is never reused or given another
// meaning.
namespace cairn::schema {

using Field = std::uint32_t;

namespace profile {
enum : Field {
  strings = 1,
  module,
  frames,
  locations,
  stacks,
  process,
  subject,
  time_units,
  lacks_counts,
  incomplete,
  warning,
  sample_interval_bytes,
  taken_unix_microseconds,
  shared_holdings,
  stand_in_stacks,
  elf_machine,
  attached,
};
enum : Field { began_unix_microseconds = 24 };
}  // namespace profile
namespace strings {
enum : Field { text = 1 };
}
namespace module {
enum : Field { path = 1, build_id, load_bias, names, started_as, written_unix_microseconds };
}
namespace frames {
enum : Field { address = 1, module, location_count, language };
}
namespace locations {
enum : Field { function = 1, file, line };
}
namespace stacks {
enum : Field { caller_distance = 1, frame };
}
namespace process {
enum : Field {
  pid = 1,
  parent_pid,
  argument,
  start_microseconds,
  ending,
  ending_code,
  sites,
  snapshots,
  changes,
  peak_number,
  memory,
  marks,
  java_peak,
  most_peak_bytes,
  shared_number,
  unshared,
  scan,
  samples = 20,
  runtime = 24,
};
}
namespace scan {
enum : Field {
  point = 1,
  microseconds,
  failure,
  lower_bound,
  unrecorded_roots,
  pages,
  sites,
  owners,
  holdings,
  arenas,
};
}
namespace scanned_sites {
enum : Field {
  stack = 1,
  type,
  live_bytes,
  live_blocks,
  lost_bytes,
  lost_blocks,
  indirect_bytes,
  indirect_blocks,
  through_bytes,
  through_blocks,
  resident_bytes,
  pinned_bytes,
};
}
namespace owners {
enum : Field { parent_distance = 1, kind, name, file, line, shared, holding_count };
}
namespace arenas {
enum : Field { live_bytes = 1, resident_bytes, free_bytes, trimmable_bytes };
}
namespace shared_holdings {
enum : Field { sites = 1, bytes, blocks };
}
namespace java_peak {
enum : Field { method = 1, least_bytes, most_bytes };
}
namespace sites {
enum : Field {
  stack = 1,
  allocated_bytes,
  allocated_blocks,
  short_lived_blocks,
  kept_by_runtime,
  type,
  thread,
};
}
namespace samples {
enum : Field { site = 1, fate, size, weight, further_fate_weight, lifetime_nanoseconds };
}
// The first fields of snapshots and of marks.
namespace moments {
enum : Field { microseconds = 1, bytes, instructions };
}
namespace snapshots {
enum : Field { heap_bytes = 4, extra_bytes, stack_bytes, has_breakdown, change_count };
}
namespace marks {
enum : Field { name = 4 };
}
namespace changes {
enum : Field { site = 1, bytes, blocks };
}
namespace memory {
enum : Field { microseconds = 1, heap_bytes, anonymous_bytes, file_bytes, stack_bytes };
}

}  // namespace cairn::schema
