#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include "profile/amounts.h"
#include "profile/ids.h"

// What a scan of the heap's pointers found, by site and by owner. It has no block and no contents.
namespace cairn {

enum class OwnerId : std::uint32_t { none = 0 };

// The blocks of one stack and type that were live at a scan. A scan has sites of its own, which
// may repeat, since filters rewrite their stacks.
struct ScannedSite {
  StackId stack = StackId::empty;
  StringId type = StringId::empty;
  Amount live;
  Amount lost;      // Nothing points to these, or they lead a cycle that nothing else points to.
  Amount indirect;  // Only lost blocks point to these.
  Amount through;   // Of any site: what is indirectly lost through this site's lost blocks.
  std::uint64_t resident_bytes = 0;  // Of its live bytes.
  // Resident pages that no other line's blocks use. A page that several stacks of one line share
  // counts for one of them.
  std::uint64_t pinned_bytes = 0;

  bool operator==(const ScannedSite&) const = default;
};

inline constexpr std::size_t kDeepestOwner = 100;

// A node of the tree of who keeps what alive: a root, or blocks of one kind that their parent
// alone leads to. Blocks that several roots lead to are under the nearest.
struct Owner {
  enum class Kind : std::uint8_t {
    blocks,           // `name` is the member of the parent that points to them, if that is known.
    variable,         // `name` is its bare name. A Java class's static field is one too.
    module_data,      // Variables without a symbol. `name` is the module's.
    thread_stack,     // With its registers. `name` is the function, or else the thread.
    thread_locals,    // `name` is the variable, or else the thread.
    mapping,          // Anonymous memory that the program mapped itself.
    unrecorded_heap,  // Blocks from before `cairn attach`, or those that hold a pool.
    runtime,          // A JVM's own references. `name` is their kind.
  };
  OwnerId parent = OwnerId::none;  // A smaller id; none for a root.
  Kind kind = Kind::blocks;
  StringId name = StringId::empty;
  StringId file = StringId::empty;  // Where a variable is declared, if that is known.
  std::uint32_t line = 0;
  bool is_shared = false;     // Other roots lead to these blocks too.
  std::vector<Holding> held;  // Its own blocks, by rising scanned site. Not its children's.

  bool operator==(const Owner&) const = default;
};

// One of glibc's malloc arenas. The first is the main one.
struct Arena {
  std::uint64_t live_bytes = 0;
  std::uint64_t resident_bytes = 0;
  std::uint64_t free_bytes = 0;       // Resident, and in no live block.
  std::uint64_t trimmable_bytes = 0;  // Of those: what malloc_trim would give back.

  bool operator==(const Arena&) const = default;
};

struct Scan {
  enum class Point : std::uint8_t { peak, exit, snapshot };
  // What is known of the pages under the blocks.
  enum class Pages : std::uint8_t {
    unknown,   // A JVM's.
    resident,  // Sites' resident bytes alone: unrecorded blocks may use any page.
    pinned,    // Their pinned bytes too.
    trimmable  // Arenas too: the allocator is glibc's.
  };

  Point point = Point::exit;
  std::uint64_t microseconds = 0;  // Since the process began.
  std::string failure;             // Unless empty, why there is no scan: "the program was killed".
  // Blocks were not zeroed when they were made, so stale pointers may hide lost ones.
  bool is_lower_bound = false;
  bool has_unrecorded_roots = false;  // See Owner::Kind::unrecorded_heap.
  Pages pages = Pages::unknown;
  Table<SiteId, ScannedSite> sites;
  Table<OwnerId, Owner> owners{1};  // Row 0 is OwnerId::none. Lost blocks have no owner.
  std::vector<Arena> arenas;

  bool operator==(const Scan&) const = default;
};

}  // namespace cairn
