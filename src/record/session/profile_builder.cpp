#include "record/session/profile_builder.h"

#include "analysis/processes.h"
#include "analysis/python_code.h"
#include "analysis/sampling_error.h"
#include "analysis/scans.h"
#include "analysis/snapshot_choice.h"
#include "analysis/stack_rewriting.h"
#include "analysis/totals.h"
#include "ledger/recordability.h"
#include "record/ledger_reader/gaps.h"
#include "record/ledger_reader/ledger_notes.h"
#include "record/ledger_reader/read_process.h"
#include "record/scan/finish_scans.h"
#include "record/session/code_times.h"
#include "record/session/naming.h"

namespace cairn {
namespace {

std::string estimate_warning(const Profile& profile) {
  const std::uint64_t interval = profile.sample_interval_bytes;
  const Process& largest = profile.processes[processes_by_peak(profile).front()];
  const std::uint64_t peak = peak_bytes_of(largest);
  const std::uint64_t error = error_of_peak(profile, largest);
  const bool is_round = interval % 1024 == 0;
  return fmt::format("every amount is an estimate, from one sample in about {} {} allocated; {}",
                     is_round ? interval / 1024 : interval, is_round ? "KiB" : "bytes",
                     error >= peak
                         ? "that is too few to tell the peak"
                         : fmt::format("the peak may be off by {}%, and smaller amounts by more",
                                       (error * 100 + peak - 1) / peak));
}

}  // namespace

ProfileBuilder::ProfileBuilder(const ledger::Settings& settings, std::filesystem::path folder,
                               bool will_be_copied)
    : settings_(settings),
      folder_(std::move(folder)),
      // The manual promises 512 MiB. The rest is for finding types, and for the file's bytes.
      kept_((will_be_copied ? 170 : 320) << 20, 16) {
  profile_.time_units = {TimeUnit::milliseconds, TimeUnit::bytes};
  if (settings.count_instructions) {
    profile_.time_units.insert(profile_.time_units.begin(), TimeUnit::instructions);
  }
  profile_.subject = settings.pages ? Subject::pages : Subject::heap_blocks;
  if (settings.jvm) profile_.subject = Subject::java_objects;
  profile_.measures = recorded_measures(profile_.subject);
  profile_.sample_interval_bytes = settings.sample_bytes;
  profile_.is_attached = settings.is_attached;
  profile_.elf_machine = __ehdr_start.e_machine;
}

ProfileBuilder::ProfileBuilder(const ProfileBuilder& other)
    : settings_(other.settings_),
      folder_(other.folder_),
      arguments_(other.arguments_),
      profile_(other.profile_),
      code_(profile_, other.code_),
      gathered_(other.gathered_),
      shared_(other.shared_),
      kept_(other.kept_),
      left_out_(other.left_out_),
      has_forks_(other.has_forks_),
      scanner_(other.scanner_),
      gaps_(other.gaps_) {}

void ProfileBuilder::poll(LedgerReader& ledger) {
  if (scanner_ != nullptr && settings_.scan) scanner_->poll(ledger);
}

void ProfileBuilder::finish(LedgerReader& ledger, Ending ending, std::uint64_t end_nanoseconds) {
  std::string who = fmt::format("pid {}", ledger.header().pid);
  try {
    const bool is_running = ending.kind == Ending::Kind::running;
    const std::shared_ptr shared = shared_holdings_of(ledger);
    Process process = read_process(ledger, code_, shared.get(), is_running, end_nanoseconds);
    const std::vector<Gap> java_gaps = java_gaps_of(ledger, is_running);
    const std::uint64_t start = ledger.header().start_nanoseconds;
    if (!settings_.keep_arguments) {
      process.command =
          arguments_.filter(process.command, ledger.text(ledger.header().working_directory));
    }
    has_forks_ |= ledger.header().forked_from != 0;
    process.ending = ending;
    process.start_microseconds = start / 1000;
    if (!process.command.empty()) {
      who = fmt::format("{} ({})", std::filesystem::path(process.command[0]).filename().string(),
                        who);
    }
    process.memory = read_notes(folder_, ledger.number()).memory;
    std::vector<RawScan> scans = add_scans(ledger, process);
    for (const Scan& scan : process.scans) {
      if (scan.failure.empty()) continue;
      note_gap(who, fmt::format("no scan at the {}: {}", name_of(scan.point), scan.failure), false);
    }
    gather(ledger.number(), {std::move(process), start, shared, std::move(scans)});
    // All processes share their axes.
    if (ledger.header().clock.stop_reason != ledger::ClockStopReason::none) {
      std::erase(profile_.time_units, TimeUnit::instructions);
    }
    for (const Gap& gap : gaps_of(ledger.header(), settings_)) note_gap(who, gap.text, gap.is_loss);
    for (const Gap& gap : java_gaps) note_gap(who, gap.text, gap.is_loss);
  } catch (const DamagedLedger& damage) {
    note_gap(who, fmt::format("left out, as it wrote over cairn's memory: {}", damage.what()),
             true);
  }
}

std::vector<RawScan> ProfileBuilder::add_scans(LedgerReader& ledger, Process& process) {
  if (scanner_ == nullptr) return {};
  std::vector<RawScan> raws = scanner_->scans_of(ledger, process.ending);
  for (RawScan& raw : raws) {
    try {
      CodeImporter importer(ledger, code_);
      for (const SiteId id : raw.scan.sites.ids()) {
        raw.scan.sites[id].stack = importer.stack_of_site(raw.site_numbers[id]);
        raw.scan.sites[id].type = importer.type_of_site(raw.site_numbers[id]);
      }
    } catch (const DamagedLedger&) {
      raw = failed_scan(raw.scan.point, "the program wrote over cairn's memory");
    }
    process.scans.push_back(std::exchange(raw.scan, {}));
  }
  return raws;
}

// Null if it has none.
std::shared_ptr<const NumberedHoldings> ProfileBuilder::shared_holdings_of(LedgerReader& ledger) {
  ledger.refresh();
  const std::uint32_t number = ledger.header().shared_holdings;
  if (number == 0) return nullptr;
  latest_shared_ = shared_[number].lock();
  if (!latest_shared_) {
    shared_[number] = latest_shared_ =
        std::make_shared<const NumberedHoldings>(read_shared_holdings(ledger, code_));
  }
  return latest_shared_;
}

std::uint64_t ProfileBuilder::bytes_of_shared_holdings() {
  std::erase_if(shared_, [](const auto& entry) { return entry.second.expired(); });
  std::uint64_t sites = 0;
  for (const auto& [number, holdings] : shared_) sites += holdings.lock()->numbers.size();
  // The profile gets a copy of them.
  return sites * (2 * (sizeof(Site) + sizeof(Amount)) + sizeof(std::uint32_t));
}

void ProfileBuilder::gather(std::uint32_t number, Gathered gathered) {
  const Process& process = gathered.process;
  std::uint64_t bytes = process.sites.size() * sizeof(Site) +
                        process.timeline.capacity() * sizeof(Snapshot) +
                        process.samples.capacity() * sizeof(BlockSample) +
                        process.memory.capacity() * sizeof(MemorySample) +
                        (process.shared ? process.shared->unshared.capacity() * sizeof(SiteId) : 0);
  for (const Snapshot& snapshot : process.timeline) {
    bytes += snapshot.changes.capacity() * sizeof(Holding);
  }
  for (const Scan& scan : process.scans) bytes += scan.sites.size() * sizeof(ScannedSite);
  for (const RawScan& raw : gathered.scans) {
    bytes += raw.groups.size() * (sizeof(RawScan::Group) + sizeof(Holding));
  }
  // The first is the user's own command.
  kept_.add(number, number == 1 ? UINT64_MAX : peak_bytes_of(process), bytes);
  gathered_.insert_or_assign(number, std::move(gathered));
  while (const std::optional<std::uint32_t> surplus =
             kept_.take_surplus(bytes_of_shared_holdings())) {
    gathered_.erase(*surplus);
    ++left_out_;
  }
}

void ProfileBuilder::note_gap(const std::string& who, const std::string& gap, bool is_loss) {
  ++gaps_.try_emplace(gap, Affected{who}).first->second.count;
  if (is_loss) profile_.complete = false;
}

void ProfileBuilder::add_warnings(const ProcessTable& process_table) {
  for (const auto& [gap, affected] : gaps_) {
    const std::string others =
        affected.count == 1 ? "" : fmt::format(" and {} more processes", affected.count - 1);
    profile_.warnings.push_back(fmt::format("{}{}: {}", affected.first, others, gap));
  }
  if (left_out_ != 0) {
    profile_.warnings.push_back(
        fmt::format("there was room for {} of the {} processes; those with the smallest peaks are "
                    "left out",
                    gathered_.size(), gathered_.size() + left_out_));
    profile_.complete = false;
  }
  for (const ProcessTable::Unrecorded& unrecorded : process_table.unrecorded_programs()) {
    profile_.warnings.push_back(unrecorded.text);
    if (unrecorded.is_loss) profile_.complete = false;
  }
  const auto running = std::ranges::count_if(gathered_, [](const auto& entry) {
    return entry.second.process.ending.kind == Ending::Kind::running;
  });
  if (settings_.is_attached) {
    profile_.warnings.push_back(
        fmt::format("this profile covers only the {}s made since cairn attached",
                    profile_.traits().block_noun));
  } else if (running != 0 && !is_snapshot_) {
    profile_.warnings.push_back(fmt::format("{} {} still running when this profile was taken",
                                            running,
                                            running == 1 ? "process was" : "processes were"));
  }
}

Profile ProfileBuilder::build(const ProcessTable& process_table, Symbolizer& symbolizer,
                              const std::vector<std::string>& command) {
  add_warnings(process_table);
  std::vector<Process>& processes = profile_.processes;
  std::map<const NumberedHoldings*, std::size_t> indexes;
  std::vector<Gathered*> by_start;
  for (auto& [number, gathered] : gathered_) {
    if (gathered.process.shared) {
      const auto [entry, is_new] = indexes.try_emplace(gathered.shared.get(), indexes.size());
      if (is_new) profile_.shared_holdings.push_back(gathered.shared->holdings);
      gathered.process.shared->index = entry->second;
    }
    // A parent learns of a death after the ledger was let go of.
    Ending& ending = gathered.process.ending;
    if (ending.kind == Ending::Kind::unknown) ending = read_notes(folder_, number).ending;
    if (ending.kind == Ending::Kind::unknown) {
      ending = process_table.ending_of(gathered.process.pid, gathered.start_nanoseconds);
    }
    by_start.push_back(&gathered);
  }
  std::ranges::stable_sort(by_start, {},
                           [](const Gathered* each) { return each->process.start_microseconds; });
  std::vector<const RawScan*> raw_scans;
  for (Gathered* gathered : by_start) {
    processes.push_back(std::move(gathered->process));
    for (const RawScan& raw : gathered->scans) raw_scans.push_back(&raw);
  }
  if (processes.empty()) {
    processes.push_back(
        {.command = settings_.keep_arguments ? command : arguments_.filter(command, {}),
         .timeline = {{.has_breakdown = true}},
         .peak = 0});
    profile_.complete = false;
    if (profile_.warnings.empty()) {
      profile_.warnings.emplace_back(
          settings_.jvm
              ? "no JVM was recorded: the command started none, or replaced JAVA_TOOL_OPTIONS"
              : "no process was recorded");
    }
  } else if (settings_.sample_bytes != 0) {
    profile_.warnings.insert(profile_.warnings.begin(), estimate_warning(profile_));
    const Process& largest = *std::ranges::max_element(processes, {}, peak_bytes_of);
    if (const std::optional<std::size_t> rival = rival_peak_of(profile_, largest)) {
      profile_.warnings.push_back(fmt::format(
          "the heap at {} is within the error of the peak, so the true peak may be there, with "
          "other holders",
          format_snapshot_time(profile_, largest, *rival, TimeUnit::milliseconds)));
    }
  }
  const std::uint64_t first_start = processes.front().start_microseconds;
  for (Process& process : processes) process.start_microseconds -= first_start;

  // A child may hold blocks of one stack from several ancestors, and Python's objects of one
  // type may have several sites.
  if (has_forks_ || has_python_frames(profile_))
    restack_sites(profile_, [](StackId stack) { return stack; });
  if (!settings_.jvm) name_recording(profile_, symbolizer);
  finish_scans(profile_, raw_scans, symbolizer);
  note_code_times(profile_);
  return std::move(profile_);
}

}  // namespace cairn
