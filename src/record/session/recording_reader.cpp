#include "record/session/recording_reader.h"

#include <fcntl.h>
#include <linux/futex.h>

#include <fstream>
#include <set>

#include "analysis/shared_holdings.h"
#include "ledger/proc_files.h"
#include "record/ledger_reader/folder_access.h"
#include "record/ledger_reader/ledger_notes.h"
#include "record/session/ended_ledgers.h"
#include "record/session/process_files.h"
#include "record/session/recording_folder.h"

namespace cairn {

namespace fs = std::filesystem;

RecordingReader::RecordingReader(const fs::path& folder)
    : descriptor_(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
  if (!descriptor_) throw Error("{}: {}", folder.string(), std::strerror(errno));
  folder_ = path_through(descriptor_);
  name_ = fs::read_symlink(folder_);
  session_ = std::make_unique<ledger::Session>();
  read_session();
}

void RecordingReader::read_session() {
  const Descriptor file = open_file_in(folder_, ledger::kSessionFileName, O_RDONLY);
  if (!file) {
    throw Error("cannot read the recording in {}: {}", name_, std::strerror(errno));
  }
  if (::read(file.get(), session_.get(), sizeof *session_) != sizeof *session_ ||
      session_->magic != ledger::kLayoutMagic) {
    throw Error("the recording in {} is damaged, or was made by another version of cairn", name_);
  }
  // Only 0 and 1 are safe to load from a bool.
  auto* const bytes = reinterpret_cast<unsigned char*>(&session_->settings);
  for (std::size_t at = offsetof(ledger::Settings, follow_forks);
       at <= offsetof(ledger::Settings, measure_stacks); ++at) {
    bytes[at] &= 1;
  }
}

bool RecordingReader::is_recording(const fs::path& folder) {
  std::error_code ignored;
  return fs::is_regular_file(folder / ledger::kSessionFileName, ignored);
}

RecordingReader RecordingReader::of_process(std::uint32_t pid) {
  const fs::path process = memory_folder_of(pid);
  std::ifstream maps(process / "maps");
  if (!maps && errno == EACCES) {
    throw Error("process {} is not yours to inspect; run this as its user, or as root", pid);
  }
  if (!maps) throw Error("there is no process {}", pid);
  bool has_mappings = false;
  for (std::string line; std::getline(maps, line); has_mappings = true) {
    const std::optional<ledger::MappingLine> mapping = ledger::parse_mapping_line(line);
    if (!mapping || !mapping->permissions.ends_with('s')) continue;
    const fs::path path = mapping->path;
    if (path.filename() == ledger::kSessionFileName &&
        path.parent_path().filename().native().starts_with("cairn-")) {
      Descriptor folder =
          open_folder_in(process / "root", path_inside(process, path.parent_path()));
      // The process may have changed its root since.
      if (!folder) folder = open_folder_in("/", path.parent_path());
      if (!folder)
        throw Error("cannot open the recording in {}: {}", path.parent_path().string(),
                    std::strerror(errno));
      RecordingReader reader(path_through(folder));
      reader.name_options_ = with_files_of(process, {});
      return reader;
    }
  }
  if (!has_mappings) throw Error("process {} has ended, or is the kernel's", pid);
  throw Error("process {0} is not being recorded; to begin now: cairn attach {0}", pid);
}

bool RecordingReader::has_launcher() const {
  return std::ranges::any_of(session_->launcher_locks, [](const pthread_mutex_t& launcher_lock) {
    return (launcher_lock.__data.__lock & FUTEX_TID_MASK) != 0;
  });
}

// A launcher_lock names the thread that holds it, which is its launcher's first.
bool RecordingReader::was_launched_by(std::uint32_t pid) const {
  return std::ranges::any_of(session_->launcher_locks, [&](const pthread_mutex_t& launcher_lock) {
    return (static_cast<std::uint32_t>(launcher_lock.__data.__lock) & FUTEX_TID_MASK) == pid;
  });
}

std::vector<LedgerReader> RecordingReader::running() const {
  std::vector<LedgerReader> ledgers;
  for (const std::uint32_t number : list_ledgers(folder_)) {
    std::optional<LedgerReader> ledger = LedgerReader::open(folder_, number);
    if (ledger && ledger->header().pid != 0 && ledger->is_in_use()) {
      ledgers.push_back(std::move(*ledger));
    }
  }
  return ledgers;
}

void RecordingReader::add_process(LedgerReader& ledger, const ProcessTable& process_table,
                                  ProfileBuilder& builder) const {
  if (ledger.is_in_use()) {
    return builder.finish(ledger, {Ending::Kind::running}, monotonic_nanoseconds());
  }
  ledger.refresh();
  const ledger::Header& header = ledger.header();
  LedgerNotes notes = read_notes(folder_, ledger.number());
  if (const std::optional<Ending> stated = ending_stated_in(header)) {
    notes.ending = *stated;
  } else if (notes.ending.kind == Ending::Kind::unknown) {
    notes.ending = process_table.ending_of(header.pid, header.start_nanoseconds);
  }
  builder.finish(ledger, notes.ending, notes.end_nanoseconds);
}

Profile RecordingReader::read_all(Symbolizer& symbolizer) const {
  ProfileBuilder builder(session_->settings, folder_);
  return read_all(symbolizer, builder);
}

Profile RecordingReader::scan_and_read_all(Symbolizer& symbolizer, std::uint32_t pid) const {
  // The launcher has the scans of the processes that have ended.
  ledger::Settings settings = session_->settings;
  settings.scan = false;
  std::vector<LedgerReader> ledgers = running();
  if (ledgers.empty())
    throw Error("no process of this recording is running, so none can be scanned");
  const auto is_another = [&](const LedgerReader& ledger) { return ledger.header().pid != pid; };
  if (!std::ranges::all_of(ledgers, is_another)) std::erase_if(ledgers, is_another);
  Scanner scanner(settings, folder_, symbolizer);
  for (LedgerReader& ledger : ledgers) scanner.scan_now(ledger);
  ProfileBuilder builder(settings, folder_);
  builder.use_scanner(scanner);
  return read_all(symbolizer, builder);
}

Profile RecordingReader::read_all(Symbolizer& symbolizer, ProfileBuilder& builder) const {
  ProcessTable process_table = ProcessTable::of_copy(*session_);
  std::set<std::uint32_t> numbers;
  for (const fs::path& folder : {folder_, folder_ / kEndedFolder}) {
    for (const std::uint32_t number : list_ledgers(folder)) numbers.insert(number);
  }
  std::uint64_t opened = 0;
  for (const std::uint32_t number : numbers) {
    std::optional<LedgerReader> ledger = LedgerReader::open(folder_, number);
    opened += ledger ? 1 : 0;
    if (!ledger || ledger->header().pid == 0) continue;
    const ledger::Header& header = ledger->header();
    process_table.note_ledger(header, header.start_nanoseconds);
    add_process(*ledger, process_table, builder);
  }
  // A launcher removes the folder at its end, and a half-removed one must not be read as whole.
  if (!is_recording(folder_)) throw Error("the program has just ended; read its profile instead");
  const std::uint64_t dropped = EndedLedgers::dropped_from(folder_);
  builder.note_left_out(dropped);
  builder.mark_as_snapshot();
  const bool is_empty = builder.is_empty();
  Profile profile = builder.build(process_table, symbolizer, {});
  if (is_empty) {
    throw Error("the recording in {} has nothing to read: {}", name_, profile.warnings.front());
  }
  // With a launcher at work, a ledger may be in the making, or just dropped.
  if (opened < numbers.size() && !has_launcher()) {
    profile.warnings.push_back(fmt::format("{} of the recording's {} ledgers cannot be read",
                                           numbers.size() - opened, numbers.size()));
    profile.complete = false;
  }
  return profile;
}

Profile RecordingReader::read_one(LedgerReader& ledger, Symbolizer& symbolizer) const {
  ProfileBuilder builder(session_->settings, folder_);
  builder.mark_as_snapshot();
  add_process(ledger, {}, builder);
  const bool is_empty = builder.is_empty();
  Profile profile = builder.build({}, symbolizer, {});
  if (is_empty) throw Error("{}", profile.warnings.front());
  expand_shared_part(profile, profile.processes.front());
  return profile;
}

}  // namespace cairn
