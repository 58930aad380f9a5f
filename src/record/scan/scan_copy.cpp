#include "record/scan/scan_copy.h"

#include <algorithm>

#include "record/scan/memory_map.h"
#include "record/scan/ownership.h"
#include "record/scan/pointer_search.h"
#include "record/scan/residency.h"

namespace cairn {
namespace {

// A fork leaves out what madvise(MADV_DONTFORK) covers, and its pointers would be missed.
void require_all_blocks(const CopiedProcess& copy, std::span<const ledger::ListedBlock> blocks) {
  const RemoteMappings mappings = copy.memory().mappings();
  const RemoteMapping* around = nullptr;
  for (const ledger::ListedBlock& block : blocks) {
    if (around == nullptr || !around->contains(block.address))
      around = mappings.around(block.address);
    if (around == nullptr && block.size != 0) {
      throw Error("some live blocks are unmapped, or in memory that a fork does not copy");
    }
  }
}

std::optional<RemoteRange> range_of_variable(const Root& root,
                                             std::span<const LoadedData> modules) {
  if (root.kind != Owner::Kind::variable || root.module == 0) return std::nullopt;
  const LoadedData& data = modules[root.module - 1];
  const auto variable =
      std::ranges::lower_bound(data.variables->global, root.address, {}, &Variable::address);
  const std::uint64_t begin = data.module.load_bias + root.address;
  return RemoteRange{begin, begin + variable->size};
}

void fill_scan(CopiedProcess& copy, std::span<const LoadedData> modules, bool is_attached,
               RawScan& raw) {
  HeapGraph graph{copy.read_blocks()};
  require_all_blocks(copy, graph.blocks);
  count_sites(graph.blocks, raw);
  Scan& scan = raw.scan;
  const ledger::Gaps& gaps = copy.header().gaps;
  const bool has_gaps =
      gaps.unseen_inheritance != 0 || gaps.interrupted_calls != 0 || gaps.unseen_allocator != 0;
  scan.has_unrecorded_roots =
      has_gaps || is_attached || copy.facts().has_pool_blocks != 0 || copy.has_unlisted_blocks();
  const MemoryMap map = map_memory(copy, modules, graph.blocks, scan.has_unrecorded_roots);
  scan.is_lower_bound = scan.has_unrecorded_roots || copy.facts().are_blocks_zeroed == 0;
  const bool is_glibc = copy.header().allocator == ledger::Allocator::glibc;
  scan.pages = is_glibc ? Scan::Pages::trimmable : Scan::Pages::pinned;
  if (scan.has_unrecorded_roots) scan.pages = Scan::Pages::resident;
  measure_residency(graph.blocks, map, raw);
  find_pointers(copy, map, graph);

  const auto find_link = [&](Node from, Node block) -> RawScan::Link {
    const std::optional<RemoteRange> holder =
        from < graph.first_root()
            ? RemoteRange{graph.blocks[from].address, graph.blocks[from].usable_end()}
            : range_of_variable(graph.roots[from - graph.first_root()], modules);
    const auto offset =
        holder ? offset_of_pointer(copy, *holder, graph.blocks[block]) : std::nullopt;
    return offset ? RawScan::Link(*offset) : RawScan::Link();
  };
  find_owners(graph, find_link, raw);
  for (const LoadedData& data : modules) raw.modules.push_back(data.module);
}

}  // namespace

RawScan scan_copy(CopiedProcess& copy, std::span<const LoadedData> modules, Scan::Point point,
                  bool is_attached) {
  try {
    RawScan raw{.scan = {.point = point, .microseconds = copy.microseconds()}};
    fill_scan(copy, modules, is_attached, raw);
    return raw;
  } catch (const ProcessEnded&) {
    return failed_scan(point, "the copy of the process was killed, perhaps for lack of memory");
  } catch (const std::bad_alloc&) {
    return failed_scan(point, "cairn ran out of memory");
  } catch (const std::exception& error) {
    return failed_scan(point, error.what());
  }
}

}  // namespace cairn
