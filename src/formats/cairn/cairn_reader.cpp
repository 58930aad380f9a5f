#include "formats/cairn/cairn_reader.h"

#include <limits>

#include "base/error.h"
#include "formats/cairn/container.h"
#include "formats/cairn/message.h"
#include "formats/consistency.h"
#include "profile/breakdown.h"

namespace cairn {
namespace {

using schema::Column;
using schema::Message;

// A byte in the file can stand for a hundred in memory, so that has a limit of its own.
constexpr std::uint64_t kMaxModelBytes = std::uint64_t{2} << 30;

template <class Narrow>
Narrow at_most(Narrow largest, std::uint64_t value, std::string_view what) {
  if (value > static_cast<std::uint64_t>(largest)) {
    throw Error("is damaged: {} is out of range", what);
  }
  return static_cast<Narrow>(value);
}

// An id, or a number of 32 bits.
template <class Narrow = std::uint32_t>
Narrow narrowed(std::uint64_t value) {
  return static_cast<Narrow>(at_most(std::numeric_limits<std::uint32_t>::max(), value, "a number"));
}

class CairnDecoder {
 public:
  Profile decode(const Message& message) && {
    namespace field = schema::profile;
    profile_.subject =
        at_most(Subject::java_objects, message.number(field::subject), "the subject");
    read_strings(message.message(field::strings));
    afford<Module>(message.count(field::module));
    message.for_each(field::module, [&](std::string_view bytes) { read_module(Message(bytes)); });
    read_frames(message.message(field::frames), message.message(field::locations));
    read_stacks(message.message(field::stacks));
    profile_.processes.reserve(afford<Process>(message.count(field::process)));
    message.for_each(field::process, [&](std::string_view bytes) { read_process(Message(bytes)); });
    Column units = message.column(field::time_units);
    for (std::size_t left = afford<TimeUnit>(units.size()); left > 0; --left) {
      profile_.time_units.push_back(at_most(TimeUnit::instructions, units.next(), "a time unit"));
    }
    profile_.measures =
        message.number(field::lacks_counts) == 0 ? recorded_measures(profile_.subject) : Measures();
    profile_.complete = message.number(field::incomplete) == 0;
    profile_.is_attached = message.number(field::attached) != 0;
    profile_.warnings = read_texts(message, field::warning);
    profile_.sample_interval_bytes = message.number(field::sample_interval_bytes);
    profile_.taken_unix_microseconds = message.number(field::taken_unix_microseconds);
    profile_.began_unix_microseconds = message.number(field::began_unix_microseconds);
    if (const std::uint64_t machine = message.number(field::elf_machine)) {
      profile_.elf_machine = at_most<std::uint16_t>(UINT16_MAX, machine, "the processor");
    }
    afford<SharedHoldings>(message.count(field::shared_holdings));
    message.for_each(field::shared_holdings,
                     [&](std::string_view bytes) { read_shared_holdings(Message(bytes)); });
    Column stand_ins = message.column(field::stand_in_stacks, profile_.stand_in_stacks.size());
    for (StackId& stack : profile_.stand_in_stacks) stack = narrowed<StackId>(stand_ins.next());
    return std::move(profile_);
  }

 private:
  template <class Row>
  std::size_t afford(std::size_t rows) {
    model_bytes_ += rows * sizeof(Row);
    if (model_bytes_ > kMaxModelBytes) {
      throw Error("is too large: the limit is {} GiB, once loaded", kMaxModelBytes >> 30);
    }
    return rows;
  }

  std::vector<std::string> read_texts(const Message& message, schema::Field field) {
    std::vector<std::string> texts;
    texts.reserve(afford<std::string>(message.count(field)));
    message.for_each(field, [&](std::string_view text) { texts.emplace_back(text); });
    return texts;
  }

  void read_strings(const Message& message) {
    afford<std::string>(message.count(schema::strings::text));
    message.for_each(schema::strings::text, [&](std::string_view text) {
      const std::size_t expected = profile_.strings.size();
      if (index_of(profile_.strings.intern(text)) != expected) {
        throw Error("is damaged: a string is listed twice");
      }
    });
  }

  void read_module(const Message& message) {
    namespace field = schema::module;
    profile_.modules.add(
        {std::string(message.bytes(field::path)), std::string(message.bytes(field::build_id)),
         message.number(field::load_bias),
         at_most(NameSource::debug_info, message.number(field::names), "a source of names"),
         std::string(message.bytes(field::started_as)),
         message.number(field::written_unix_microseconds)});
  }

  void read_frames(const Message& frames, const Message& locations) {
    Column addresses = frames.column(schema::frames::address);
    const std::size_t rows = afford<Frame>(addresses.size());
    Column modules = frames.column(schema::frames::module, rows);
    Column counts = frames.column(schema::frames::location_count, rows);
    const bool has_languages = frames.column(schema::frames::language).size() != 0;
    Column languages = frames.column(schema::frames::language, rows);
    Column functions = locations.column(schema::locations::function);
    std::size_t left = afford<Location>(functions.size());
    Column files = locations.column(schema::locations::file, left);
    Column lines = locations.column(schema::locations::line, left);
    profile_.frames.resize(rows);
    for (Frame& frame : profile_.frames) {
      frame.address = addresses.next_delta();
      frame.module = narrowed<ModuleId>(modules.next());
      frame.language = at_most(kLastLanguage, languages.next(), "a language");
      frame.locations.resize(at_most(left, counts.next(), "a count of locations"));
      left -= frame.locations.size();
      for (Location& location : frame.locations) {
        location = {narrowed<StringId>(functions.next_delta()), narrowed<StringId>(files.next()),
                    narrowed(lines.next())};
      }
    }
    if (left != 0) throw Error("is damaged: a location belongs to no frame");
    if (!has_languages) set_usual_language(profile_);
  }

  void read_stacks(const Message& message) {
    Column distances = message.column(schema::stacks::caller_distance);
    const std::size_t rows = afford<Stack>(distances.size());
    Column frames = message.column(schema::stacks::frame, rows);
    profile_.stacks.reserve(rows + 1);
    for (std::size_t id = 1; id <= rows; ++id) {
      profile_.stacks.add(
          {narrowed<StackId>(id - distances.next()), narrowed<FrameId>(frames.next_delta())});
    }
  }

  void read_process(const Message& message) {
    namespace field = schema::process;
    Process& process = profile_.processes.emplace_back();
    process.pid = narrowed(message.number(field::pid));
    process.parent_pid = narrowed(message.number(field::parent_pid));
    process.command = read_texts(message, field::argument);
    process.start_microseconds = message.number(field::start_microseconds);
    process.ending = {at_most(Ending::Kind::running, message.number(field::ending), "an ending"),
                      narrowed<int>(message.number(field::ending_code))};
    read_sites(message.message(field::sites), process.sites);
    read_timeline(message.message(field::snapshots), message.message(field::changes), process);
    if (const std::uint64_t number = message.number(field::peak_number)) process.peak = number - 1;
    process.memory = read_memory(message.message(field::memory));
    process.marks = read_marks(message.message(field::marks));
    process.samples = read_samples(message.message(field::samples));
    process.java_peak = read_java_peak(message.message(field::java_peak));
    // A later release may know more runtimes.
    if (const std::uint64_t runtime = message.number(field::runtime);
        runtime < index_of(Runtime::count)) {
      process.runtime = static_cast<Runtime>(runtime);
    }
    const std::uint64_t most = message.number(field::most_peak_bytes);
    if (most != 0 && process.peak < process.timeline.size() && most > peak_bytes_of(process)) {
      process.peak_bounds = {peak_bytes_of(process), most};
      process.has_unordered_events = true;
    }
    if (const std::uint64_t number = message.number(field::shared_number)) {
      Column unshared = message.column(field::unshared);
      process.shared = {number - 1, std::vector<SiteId>(afford<SiteId>(unshared.size()))};
      for (SiteId& site : process.shared->unshared) site = narrowed<SiteId>(unshared.next_delta());
    }
    process.scans.reserve(afford<Scan>(message.count(field::scan)));
    message.for_each(field::scan, [&](std::string_view bytes) {
      read_scan(Message(bytes), process.scans.emplace_back());
    });
  }

  void read_scan(const Message& message, Scan& scan) {
    namespace field = schema::scan;
    scan.point = at_most(Scan::Point::snapshot, message.number(field::point), "a scan's point");
    scan.microseconds = message.number(field::microseconds);
    scan.failure = message.bytes(field::failure);
    scan.is_lower_bound = message.number(field::lower_bound) != 0;
    scan.has_unrecorded_roots = message.number(field::unrecorded_roots) != 0;
    scan.pages = at_most(Scan::Pages::trimmable, message.number(field::pages), "a scan's pages");
    read_scanned_sites(message.message(field::sites), scan.sites);
    read_owners(message.message(field::owners), message.message(field::holdings), scan.owners);
    const Message arenas = message.message(field::arenas);
    scan.arenas.resize(afford<Arena>(arenas.column(schema::arenas::live_bytes).size()));
    read_column(arenas, schema::arenas::live_bytes, scan.arenas, &Arena::live_bytes);
    read_column(arenas, schema::arenas::resident_bytes, scan.arenas, &Arena::resident_bytes);
    read_column(arenas, schema::arenas::free_bytes, scan.arenas, &Arena::free_bytes);
    read_column(arenas, schema::arenas::trimmable_bytes, scan.arenas, &Arena::trimmable_bytes);
  }

  template <class Rows, class Row>
  static void read_column(const Message& message, schema::Field field, Rows& rows,
                          std::uint64_t Row::*member) {
    Column values = message.column(field, rows.size());
    for (Row& row : rows) row.*member = values.next();
  }

  // An amount takes two fields: its bytes, and then its blocks.
  template <class Rows, class Row>
  static void read_column(const Message& message, schema::Field field, Rows& rows,
                          Amount Row::*member) {
    Column bytes = message.column(field, rows.size());
    Column blocks = message.column(field + 1, rows.size());
    for (Row& row : rows) row.*member = {bytes.next(), blocks.next()};
  }

  void read_scanned_sites(const Message& message, Table<SiteId, ScannedSite>& sites) {
    namespace field = schema::scanned_sites;
    Column stacks = message.column(field::stack);
    sites.resize(afford<ScannedSite>(stacks.size()));
    Column types = message.column(field::type, sites.size());
    for (ScannedSite& site : sites) {
      site.stack = narrowed<StackId>(stacks.next_delta());
      site.type = narrowed<StringId>(types.next());
    }
    read_column(message, field::live_bytes, sites, &ScannedSite::live);
    read_column(message, field::lost_bytes, sites, &ScannedSite::lost);
    read_column(message, field::indirect_bytes, sites, &ScannedSite::indirect);
    read_column(message, field::through_bytes, sites, &ScannedSite::through);
    read_column(message, field::resident_bytes, sites, &ScannedSite::resident_bytes);
    read_column(message, field::pinned_bytes, sites, &ScannedSite::pinned_bytes);
  }

  void read_owners(const Message& message, const Message& holdings, Table<OwnerId, Owner>& owners) {
    namespace field = schema::owners;
    Column distances = message.column(field::parent_distance);
    const std::size_t rows = afford<Owner>(distances.size());
    Column kinds = message.column(field::kind, rows);
    Column names = message.column(field::name, rows);
    Column files = message.column(field::file, rows);
    Column lines = message.column(field::line, rows);
    Column shared = message.column(field::shared, rows);
    Column counts = message.column(field::holding_count, rows);
    Column sites = holdings.column(schema::changes::site);
    std::size_t left = afford<Holding>(sites.size());
    Column bytes = holdings.column(schema::changes::bytes, left);
    Column blocks = holdings.column(schema::changes::blocks, left);
    for (std::size_t id = 1; id <= rows; ++id) {
      Owner owner{narrowed<OwnerId>(id - distances.next()),
                  at_most(Owner::Kind::runtime, kinds.next(), "a kind of owner"),
                  narrowed<StringId>(names.next()),
                  narrowed<StringId>(files.next()),
                  narrowed(lines.next()),
                  shared.next() != 0,
                  std::vector<Holding>(at_most(left, counts.next(), "a count of holdings"))};
      left -= owner.held.size();
      for (Holding& held : owner.held) {
        held = {narrowed<SiteId>(sites.next_delta()), {bytes.next(), blocks.next()}};
      }
      owners.add(std::move(owner));
    }
    if (left != 0) throw Error("is damaged: a holding belongs to no owner");
  }

  void read_shared_holdings(const Message& message) {
    namespace field = schema::shared_holdings;
    SharedHoldings& shared = profile_.shared_holdings.emplace_back();
    read_sites(message.message(field::sites), shared.sites);
    shared.live.resize(afford<Amount>(shared.sites.size()));
    Column bytes = message.column(field::bytes, shared.sites.size());
    Column blocks = message.column(field::blocks, shared.sites.size());
    for (Amount& live : shared.live) live = {bytes.next(), blocks.next()};
  }

  static JavaPeak read_java_peak(const Message& message) {
    namespace field = schema::java_peak;
    return {at_most(JavaPeak::Method::refused_collections, message.number(field::method),
                    "a peak's method"),
            message.number(field::least_bytes), message.number(field::most_bytes)};
  }

  void read_sites(const Message& message, Table<SiteId, Site>& sites) {
    namespace field = schema::sites;
    Column stacks = message.column(field::stack);
    sites.resize(afford<Site>(stacks.size()));
    Column bytes = message.column(field::allocated_bytes, sites.size());
    Column blocks = message.column(field::allocated_blocks, sites.size());
    Column short_lived = message.column(field::short_lived_blocks, sites.size());
    Column kept = message.column(field::kept_by_runtime, sites.size());
    Column types = message.column(field::type, sites.size());
    Column threads = message.column(field::thread, sites.size());
    for (Site& site : sites) {
      site = {narrowed<StackId>(stacks.next_delta()),
              {bytes.next(), blocks.next()},
              short_lived.next(),
              kept.next() != 0,
              narrowed<StringId>(types.next())};
      site.thread = narrowed<StringId>(threads.next());
    }
  }

  std::vector<BlockSample> read_samples(const Message& message) {
    namespace field = schema::samples;
    Column sites = message.column(field::site);
    std::vector<BlockSample> samples(afford<BlockSample>(sites.size()));
    Column fates = message.column(field::fate, samples.size());
    Column sizes = message.column(field::size, samples.size());
    Column weights = message.column(field::weight, samples.size());
    Column further_weights = message.column(field::further_fate_weight, samples.size());
    Column lifetimes = message.column(field::lifetime_nanoseconds, samples.size());
    for (BlockSample& sample : samples) {
      sample = {narrowed<SiteId>(sites.next()),
                at_most(BlockFate::replaced_by_other, fates.next(), "a block's fate"),
                sizes.next(),
                weights.next_delta(),
                further_weights.next(),
                lifetimes.next()};
      if (sample.fate != BlockFate::unknown) sample.fate_weight += sample.weight;
    }
    return samples;
  }

  // Rows that have nothing yet but their times.
  template <class Row>
  std::vector<Row> read_moments(const Message& message) {
    Column microseconds = message.column(schema::moments::microseconds);
    std::vector<Row> rows(afford<Row>(microseconds.size()));
    Column bytes = message.column(schema::moments::bytes, rows.size());
    Column instructions = message.column(schema::moments::instructions, rows.size());
    for (Row& row : rows) {
      row.time = {microseconds.next_delta(), bytes.next_delta(), instructions.next_delta()};
    }
    return rows;
  }

  void read_timeline(const Message& snapshots, const Message& changes, Process& process) {
    namespace field = schema::snapshots;
    process.timeline = read_moments<Snapshot>(snapshots);
    const std::size_t rows = process.timeline.size();
    Column heap = snapshots.column(field::heap_bytes, rows);
    Column extra = snapshots.column(field::extra_bytes, rows);
    Column stack = snapshots.column(field::stack_bytes, rows);
    Column has_breakdown = snapshots.column(field::has_breakdown, rows);
    Column counts = snapshots.column(field::change_count, rows);
    Column sites = changes.column(schema::changes::site);
    std::size_t left = afford<Holding>(sites.size());
    Column bytes = changes.column(schema::changes::bytes, left);
    Column blocks = changes.column(schema::changes::blocks, left);
    Breakdown live(process.sites.size());
    for (Snapshot& snapshot : process.timeline) {
      snapshot.heap_bytes = heap.next_delta();
      snapshot.extra_bytes = extra.next_delta();
      snapshot.stack_bytes = stack.next_delta();
      snapshot.has_breakdown = has_breakdown.next() != 0;
      snapshot.changes.resize(at_most(left, counts.next(), "a count of changes"));
      left -= snapshot.changes.size();
      sites.restart_deltas();
      for (Holding& change : snapshot.changes) {
        change.site = narrowed<SiteId>(sites.next_delta());
        if (index_of(change.site) >= live.size()) throw Error("is damaged: a site is out of range");
        change.live = live[change.site] += {bytes.next_difference(), blocks.next_difference()};
      }
    }
    if (left != 0) throw Error("is damaged: a change belongs to no snapshot");
  }

  std::vector<MemorySample> read_memory(const Message& message) {
    namespace field = schema::memory;
    Column microseconds = message.column(field::microseconds);
    std::vector<MemorySample> samples(afford<MemorySample>(microseconds.size()));
    Column heap = message.column(field::heap_bytes, samples.size());
    Column anonymous = message.column(field::anonymous_bytes, samples.size());
    Column files = message.column(field::file_bytes, samples.size());
    Column stacks = message.column(field::stack_bytes, samples.size());
    for (MemorySample& sample : samples) {
      sample = {microseconds.next_delta(), heap.next_delta(), anonymous.next_delta(),
                files.next_delta(), stacks.next_delta()};
    }
    return samples;
  }

  std::vector<Mark> read_marks(const Message& message) {
    std::vector<Mark> marks = read_moments<Mark>(message);
    std::vector<std::string> names = read_texts(message, schema::marks::name);
    if (names.size() != marks.size()) throw Error("is damaged: marks and names differ in number");
    for (std::size_t row = 0; row < marks.size(); ++row) marks[row].name = std::move(names[row]);
    return marks;
  }

  Profile profile_;
  std::uint64_t model_bytes_ = 0;
};

}  // namespace

bool looks_like_cairn(std::string_view content) { return container::has_magic(content); }

Profile read_cairn(std::string_view content) {
  return read_cairn_message(container::unwrap(content));
}

Profile read_cairn_message(std::string_view message) {
  try {
    Profile profile = CairnDecoder().decode(Message(message));
    check_consistency(profile);
    return profile;
  } catch (const protozero::exception& error) {
    throw Error("is damaged: bad encoding ({})", error.what());
  }
}

}  // namespace cairn
