#include "formats/cairn/cairn_writer.h"

#include <functional>
#include <protozero/pbf_writer.hpp>
#include <span>

#include "formats/cairn/container.h"
#include "formats/cairn/schema.h"
#include "profile/breakdown.h"

namespace cairn {
namespace {

using protozero::pbf_writer;

// A packed array of varints.
class ColumnWriter {
 public:
  void add(std::uint64_t value) { protozero::add_varint_to_buffer(&bytes_, value); }
  // Differences wrap around, so that any two values have one.
  void add_difference(std::uint64_t value, std::uint64_t base) {
    add(protozero::encode_zigzag64(static_cast<std::int64_t>(value - base)));
  }
  void add_delta(std::uint64_t value) { add_difference(value, std::exchange(previous_, value)); }
  void restart_deltas() { previous_ = 0; }
  void put(pbf_writer& message, schema::Field field) const {
    if (!bytes_.empty()) message.add_bytes(field, bytes_);
  }

 private:
  std::string bytes_;
  std::uint64_t previous_ = 0;
};

template <class Rows, class Get>
void put_column(pbf_writer& message, schema::Field field, const Rows& rows, Get get) {
  ColumnWriter column;
  for (const auto& row : rows) column.add(static_cast<std::uint64_t>(std::invoke(get, row)));
  column.put(message, field);
}

template <class Rows, class Get>
void put_deltas(pbf_writer& message, schema::Field field, const Rows& rows, Get get) {
  ColumnWriter column;
  for (const auto& row : rows) column.add_delta(static_cast<std::uint64_t>(std::invoke(get, row)));
  column.put(message, field);
}

void put_strings(pbf_writer message, const StringTable& strings) {
  for (std::size_t index = 1; index < strings.size(); ++index) {
    const std::string_view text = strings[static_cast<StringId>(index)];
    message.add_bytes(schema::strings::text, text.data(), text.size());
  }
}

void put_module(pbf_writer message, const Module& module) {
  message.add_bytes(schema::module::path, module.path);
  message.add_bytes(schema::module::build_id, module.build_id);
  message.add_uint64(schema::module::load_bias, module.load_bias);
  message.add_uint64(schema::module::names, index_of(module.names));
  if (!module.started_as.empty()) message.add_bytes(schema::module::started_as, module.started_as);
  if (module.written_unix_microseconds != 0) {
    message.add_uint64(schema::module::written_unix_microseconds, module.written_unix_microseconds);
  }
}

void put_frames(pbf_writer message, const Table<FrameId, Frame>& frames) {
  put_deltas(message, schema::frames::address, frames, &Frame::address);
  put_column(message, schema::frames::module, frames, &Frame::module);
  put_column(message, schema::frames::location_count, frames,
             [](const Frame& frame) { return frame.locations.size(); });
  put_column(message, schema::frames::language, frames, &Frame::language);
}

void put_locations(pbf_writer message, const Table<FrameId, Frame>& frames) {
  std::vector<Location> all;
  for (const Frame& frame : frames) {
    all.insert(all.end(), frame.locations.begin(), frame.locations.end());
  }
  put_deltas(message, schema::locations::function, all, &Location::function);
  put_column(message, schema::locations::file, all, &Location::file);
  put_column(message, schema::locations::line, all, &Location::line);
}

void put_stacks(pbf_writer message, const Table<StackId, Stack>& stacks) {
  ColumnWriter distances;
  ColumnWriter frames;
  for (const StackId id : stacks.ids()) {
    if (id == StackId::empty) continue;
    distances.add(index_of(id) - index_of(stacks[id].caller));
    frames.add_delta(index_of(stacks[id].frame));
  }
  distances.put(message, schema::stacks::caller_distance);
  frames.put(message, schema::stacks::frame);
}

void put_sites(pbf_writer message, const Table<SiteId, Site>& sites) {
  put_deltas(message, schema::sites::stack, sites, &Site::stack);
  put_column(message, schema::sites::allocated_bytes, sites,
             [](const Site& site) { return site.allocated.bytes; });
  put_column(message, schema::sites::allocated_blocks, sites,
             [](const Site& site) { return site.allocated.blocks; });
  put_column(message, schema::sites::short_lived_blocks, sites, &Site::short_lived_blocks);
  put_column(message, schema::sites::kept_by_runtime, sites, &Site::kept_by_runtime);
  put_column(message, schema::sites::type, sites, &Site::type);
  put_column(message, schema::sites::thread, sites, &Site::thread);
}

void put_samples(pbf_writer message, const std::vector<BlockSample>& samples) {
  namespace field = schema::samples;
  put_column(message, field::site, samples, &BlockSample::site);
  put_column(message, field::fate, samples, &BlockSample::fate);
  put_column(message, field::size, samples, &BlockSample::size);
  put_deltas(message, field::weight, samples, &BlockSample::weight);
  put_column(message, field::further_fate_weight, samples, [](const BlockSample& sample) {
    return sample.fate == BlockFate::unknown ? 0 : sample.fate_weight - sample.weight;
  });
  put_column(message, field::lifetime_nanoseconds, samples, &BlockSample::lifetime_nanoseconds);
}

template <class Row>
void put_moments(pbf_writer& message, const std::vector<Row>& rows) {
  put_deltas(message, schema::moments::microseconds, rows,
             [](const Row& row) { return row.time.microseconds; });
  put_deltas(message, schema::moments::bytes, rows, [](const Row& row) { return row.time.bytes; });
  put_deltas(message, schema::moments::instructions, rows,
             [](const Row& row) { return row.time.instructions; });
}

void put_snapshots(pbf_writer message, const std::vector<Snapshot>& timeline) {
  put_moments(message, timeline);
  put_deltas(message, schema::snapshots::heap_bytes, timeline, &Snapshot::heap_bytes);
  put_deltas(message, schema::snapshots::extra_bytes, timeline, &Snapshot::extra_bytes);
  put_deltas(message, schema::snapshots::stack_bytes, timeline, &Snapshot::stack_bytes);
  put_column(message, schema::snapshots::has_breakdown, timeline, &Snapshot::has_breakdown);
  put_column(message, schema::snapshots::change_count, timeline,
             [](const Snapshot& snapshot) { return snapshot.changes.size(); });
}

void put_changes(pbf_writer message, const Process& process) {
  ColumnWriter sites;
  ColumnWriter bytes;
  ColumnWriter blocks;
  Breakdown before(process.sites.size());
  for (const Snapshot& snapshot : process.timeline) {
    sites.restart_deltas();
    for (const auto& [site, live] : snapshot.changes) {
      sites.add_delta(index_of(site));
      bytes.add_difference(live.bytes, before[site].bytes);
      blocks.add_difference(live.blocks, before[site].blocks);
      before[site] = live;
    }
  }
  sites.put(message, schema::changes::site);
  bytes.put(message, schema::changes::bytes);
  blocks.put(message, schema::changes::blocks);
}

void put_memory(pbf_writer message, const std::vector<MemorySample>& samples) {
  put_deltas(message, schema::memory::microseconds, samples, &MemorySample::microseconds);
  put_deltas(message, schema::memory::heap_bytes, samples, &MemorySample::heap_bytes);
  put_deltas(message, schema::memory::anonymous_bytes, samples, &MemorySample::anonymous_bytes);
  put_deltas(message, schema::memory::file_bytes, samples, &MemorySample::file_bytes);
  put_deltas(message, schema::memory::stack_bytes, samples, &MemorySample::stack_bytes);
}

void put_marks(pbf_writer message, const std::vector<Mark>& marks) {
  put_moments(message, marks);
  for (const Mark& mark : marks) message.add_bytes(schema::marks::name, mark.name);
}

void put_java_peak(pbf_writer message, const JavaPeak& peak) {
  message.add_uint64(schema::java_peak::method, index_of(peak.method));
  message.add_uint64(schema::java_peak::least_bytes, peak.least_bytes);
  message.add_uint64(schema::java_peak::most_bytes, peak.most_bytes);
}

// An amount takes two fields: its bytes, and then its blocks.
template <class Rows, class Row>
void put_amounts(pbf_writer& message, schema::Field field, const Rows& rows, Amount Row::*amount) {
  put_column(message, field, rows, [&](const Row& row) { return (row.*amount).bytes; });
  put_column(message, field + 1, rows, [&](const Row& row) { return (row.*amount).blocks; });
}

void put_scanned_sites(pbf_writer message, const Table<SiteId, ScannedSite>& sites) {
  namespace field = schema::scanned_sites;
  put_deltas(message, field::stack, sites, &ScannedSite::stack);
  put_column(message, field::type, sites, &ScannedSite::type);
  put_amounts(message, field::live_bytes, sites, &ScannedSite::live);
  put_amounts(message, field::lost_bytes, sites, &ScannedSite::lost);
  put_amounts(message, field::indirect_bytes, sites, &ScannedSite::indirect);
  put_amounts(message, field::through_bytes, sites, &ScannedSite::through);
  put_column(message, field::resident_bytes, sites, &ScannedSite::resident_bytes);
  put_column(message, field::pinned_bytes, sites, &ScannedSite::pinned_bytes);
}

void put_owners(pbf_writer message, std::span<const Owner> owners) {
  namespace field = schema::owners;
  std::size_t id = 0;
  put_column(message, field::parent_distance, owners,
             [&](const Owner& owner) { return ++id - index_of(owner.parent); });
  put_column(message, field::kind, owners, &Owner::kind);
  put_column(message, field::name, owners, &Owner::name);
  put_column(message, field::file, owners, &Owner::file);
  put_column(message, field::line, owners, &Owner::line);
  put_column(message, field::shared, owners, &Owner::is_shared);
  put_column(message, field::holding_count, owners,
             [](const Owner& owner) { return owner.held.size(); });
}

void put_holdings(pbf_writer message, std::span<const Owner> owners) {
  std::vector<Holding> all;
  for (const Owner& owner : owners) all.insert(all.end(), owner.held.begin(), owner.held.end());
  put_deltas(message, schema::changes::site, all, &Holding::site);
  put_amounts(message, schema::changes::bytes, all, &Holding::live);
}

void put_arenas(pbf_writer message, const std::vector<Arena>& arenas) {
  put_column(message, schema::arenas::live_bytes, arenas, &Arena::live_bytes);
  put_column(message, schema::arenas::resident_bytes, arenas, &Arena::resident_bytes);
  put_column(message, schema::arenas::free_bytes, arenas, &Arena::free_bytes);
  put_column(message, schema::arenas::trimmable_bytes, arenas, &Arena::trimmable_bytes);
}

void put_scan(pbf_writer message, const Scan& scan) {
  namespace field = schema::scan;
  message.add_uint64(field::point, index_of(scan.point));
  message.add_uint64(field::microseconds, scan.microseconds);
  message.add_bytes(field::failure, scan.failure);
  message.add_bool(field::lower_bound, scan.is_lower_bound);
  message.add_bool(field::unrecorded_roots, scan.has_unrecorded_roots);
  message.add_uint64(field::pages, index_of(scan.pages));
  put_scanned_sites({message, field::sites}, scan.sites);
  const std::span<const Owner> owners(scan.owners.begin() + 1, scan.owners.end());
  put_owners({message, field::owners}, owners);
  put_holdings({message, field::holdings}, owners);
  put_arenas({message, field::arenas}, scan.arenas);
}

void put_process(pbf_writer message, const Process& process) {
  namespace field = schema::process;
  message.add_uint64(field::pid, process.pid);
  message.add_uint64(field::parent_pid, process.parent_pid);
  for (const std::string& argument : process.command) message.add_bytes(field::argument, argument);
  message.add_uint64(field::start_microseconds, process.start_microseconds);
  message.add_uint64(field::ending, index_of(process.ending.kind));
  message.add_uint32(field::ending_code, static_cast<std::uint32_t>(process.ending.code));
  put_sites({message, field::sites}, process.sites);
  put_snapshots({message, field::snapshots}, process.timeline);
  put_changes({message, field::changes}, process);
  if (process.peak) message.add_uint64(field::peak_number, *process.peak + 1);
  put_memory({message, field::memory}, process.memory);
  put_marks({message, field::marks}, process.marks);
  if (!process.samples.empty()) put_samples({message, field::samples}, process.samples);
  if (process.java_peak != JavaPeak())
    put_java_peak({message, field::java_peak}, process.java_peak);
  if (process.runtime != Runtime::none)
    message.add_uint64(field::runtime, index_of(process.runtime));
  if (process.has_unordered_events && process.peak_bounds) {
    message.add_uint64(field::most_peak_bytes, process.peak_bounds->most);
  }
  if (process.shared) {
    message.add_uint64(field::shared_number, process.shared->index + 1);
    put_deltas(message, field::unshared, process.shared->unshared, std::identity());
  }
  for (const Scan& scan : process.scans) put_scan({message, field::scan}, scan);
}

void put_shared_holdings(pbf_writer message, const SharedHoldings& shared) {
  namespace field = schema::shared_holdings;
  put_sites({message, field::sites}, shared.sites);
  put_column(message, field::bytes, shared.live, &Amount::bytes);
  put_column(message, field::blocks, shared.live, &Amount::blocks);
}

}  // namespace

std::string write_cairn(const Profile& profile) {
  namespace field = schema::profile;
  std::string bytes;
  pbf_writer message(bytes);
  put_strings({message, field::strings}, profile.strings);
  for (const ModuleId id : profile.modules.ids()) {
    if (id != ModuleId::none) put_module({message, field::module}, profile.modules[id]);
  }
  put_frames({message, field::frames}, profile.frames);
  put_locations({message, field::locations}, profile.frames);
  put_stacks({message, field::stacks}, profile.stacks);
  for (const Process& process : profile.processes) put_process({message, field::process}, process);
  message.add_uint64(field::subject, index_of(profile.subject));
  put_column(message, field::time_units, profile.time_units, std::identity());
  message.add_bool(field::lacks_counts, !profile.has(Measure::allocations));
  message.add_bool(field::incomplete, !profile.complete);
  for (const std::string& warning : profile.warnings) message.add_bytes(field::warning, warning);
  message.add_uint64(field::sample_interval_bytes, profile.sample_interval_bytes);
  message.add_uint64(field::taken_unix_microseconds, profile.taken_unix_microseconds);
  for (const SharedHoldings& shared : profile.shared_holdings) {
    put_shared_holdings({message, field::shared_holdings}, shared);
  }
  if (profile.began_unix_microseconds != 0) {
    message.add_uint64(field::began_unix_microseconds, profile.began_unix_microseconds);
  }
  if (!profile.shared_holdings.empty()) {
    put_column(message, field::stand_in_stacks, profile.stand_in_stacks, std::identity());
  }
  message.add_uint64(field::elf_machine, profile.elf_machine);
  message.add_bool(field::attached, profile.is_attached);
  return container::wrap(bytes);
}

}  // namespace cairn
