#include "guest/jvm/hprof_report.h"

#include <algorithm>
#include <cstdio>

#include "base/error.h"
#include "base/plain_text.h"
#include "formats/hprof/layout.h"
#include "guest/jvm/failed_call.h"
#include "guest/jvm/java_names.h"

namespace cairn::jvm {
namespace {

std::uint64_t hprof_thread_id(std::uint32_t number) {
  return number == 0 ? 0 : hprof::kFirstThread + number - 1;
}

// Returns false, with errno set, on failure.
bool write_to(const std::filesystem::path& path, const char* mode, std::string_view text) {
  std::FILE* const file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return false;
  const bool is_written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  return std::fclose(file) == 0 && is_written;
}

}  // namespace

HprofReport::HprofReport(const Options& options, const LedgerFile& file)
    : options_(options), file_(file), path_(std::filesystem::absolute(options.file)) {
  if (!options.overwrites && std::filesystem::exists(path_)) {
    const bool is_text = path_.extension() == ".txt";
    if (is_text) path_.replace_extension();
    path_ += fmt::format(".{}{}", ::getpid(), is_text ? ".txt" : "");
  }
  if (!write_to(path_, "we", "")) {
    throw Error("cannot write {}: {}", path_.string(), std::strerror(errno));
  }
}

void HprofReport::write_header() {
  std::string notes;
  if (const std::uint32_t bytes = options_.settings.sample_bytes) {
    notes += hprof::estimate_note(bytes);
  }
  for (const auto& warning : file_.all_rows<ledger::Warning>(ledger::kWarnings)) {
    if (warning.is_loss != 0) notes += hprof::kIncompleteNote;
    notes += fmt::format("NOTE Warning: {}.\n", file_.text(warning.clause));
  }
  const std::lock_guard lock(mutex_);
  append(hprof::file_header(std::time(nullptr), notes));
}

std::uint32_t HprofReport::thread_number(jvmtiEnv& jvmti, JNIEnv& jni) {
  void* stored = nullptr;
  const jvmtiError error = jvmti.GetThreadLocalStorage(nullptr, &stored);
  if (is_thread_missing(error)) return 0;
  require(error, "GetThreadLocalStorage");
  if (stored != nullptr)
    return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(stored));

  jvmtiThreadInfo thread{};
  jvmtiThreadGroupInfo group{};
  const jvmtiError info_error = jvmti.GetThreadInfo(nullptr, &thread);
  if (is_thread_missing(info_error)) return 0;
  require(info_error, "GetThreadInfo");
  if (thread.thread_group != nullptr) {
    require(jvmti.GetThreadGroupInfo(thread.thread_group, &group), "GetThreadGroupInfo");
  }
  Answer<char> thread_name(jvmti);
  Answer<char> group_name(jvmti);
  *thread_name.address() = thread.name;
  *group_name.address() = group.name;
  for (jobject local : {thread.thread_group, thread.context_class_loader, group.parent}) {
    jni.DeleteLocalRef(local);
  }

  // HPROF's numbers for objects start here. Nothing else in this report refers to them.
  constexpr std::uint64_t kFirstObject = 0x50000000;
  std::unique_lock lock(mutex_);
  const std::uint32_t number = ++threads_;
  append(hprof::thread_start(kFirstObject + number, hprof_thread_id(number),
                             printable(thread_name.text()), printable(group_name.text())));
  lock.unlock();
  const jvmtiError store_error =
      jvmti.SetThreadLocalStorage(nullptr, reinterpret_cast<void*>(std::uintptr_t{number}));
  if (!is_thread_missing(store_error)) require(store_error, "SetThreadLocalStorage");
  return number;
}

void HprofReport::end_thread(jvmtiEnv& jvmti, JNIEnv& jni) {
  const std::uint32_t number = thread_number(jvmti, jni);
  if (number == 0) return;
  const std::lock_guard lock(mutex_);
  append(hprof::thread_end(hprof_thread_id(number)));
}

std::uint64_t HprofReport::number_trace(const ledger::SiteKey& trace, std::string& text) {
  const auto [entry, is_new] = trace_numbers_.try_emplace(
      {trace.node, trace.thread}, hprof::kFirstTrace + trace_numbers_.size());
  if (!is_new) return entry->second;
  text += hprof::trace_heading(entry->second, hprof_thread_id(trace.thread));
  if (trace.node == 0) text += hprof::kEmptyTrace;
  const auto* const nodes = file_.rows<ledger::Node>(ledger::kNodes);
  for (std::uint32_t node = trace.node; node != 0; node = nodes[node].caller) {
    const std::uint32_t source =
        file_.rows<ledger::Frame>(ledger::kFrames)[nodes[node].frame].source;
    const ledger::SourceFrame& frame =
        file_.rows<ledger::SourceFrame>(ledger::kSourceFrames)[source];
    text +=
        hprof::frame_line(printable(file_.text(frame.function)), printable(file_.text(frame.file)),
                          options_.has_line_numbers ? frame.line : 0);
  }
  return entry->second;
}

void HprofReport::write_sites(std::span<const ledger::Count> live) {
  const std::lock_guard lock(mutex_);
  if (options_.is_verbose) std::fputs("Dumping allocation sites ...", stderr);
  std::uint64_t total = 0;
  for (const ledger::Count& count : live) total += count.bytes;

  std::string text;
  std::vector<hprof::Row> rows;
  const auto sites = file_.all_rows<ledger::Site>(ledger::kSites);
  for (std::size_t index = 1; index < sites.size(); ++index) {
    const ledger::Site& site = sites[index];
    const ledger::SiteKey& key = file_.rows<ledger::SiteKey>(ledger::kSiteKeys)[index];
    const ledger::Count held = index < live.size() ? live[index] : ledger::Count{};
    const double percent = hprof::percent(held.bytes, total);
    if (percent < 100 * options_.cutoff) continue;
    rows.push_back({0, percent, 0, held.bytes, held.blocks, site.allocated.bytes,
                    site.allocated.blocks, number_trace(key, text), file_.text(key.type)});
  }
  std::ranges::stable_sort(rows, std::greater(), [](const hprof::Row& row) {
    return std::pair(row.live_bytes, row.allocated_bytes);
  });

  text += hprof::sites_begin(std::time(nullptr));
  std::uint64_t rank = 0;
  std::uint64_t so_far = 0;
  for (hprof::Row row : rows) {
    const std::string type = printable(row.type);
    row.type = type;
    row.rank = ++rank;
    row.accumulated_percent = hprof::percent(so_far += row.live_bytes, total);
    text += hprof::row_line(row);
  }
  append(text.append(hprof::kSitesEnd));
  if (options_.is_verbose) std::fputs(has_failed_ ? " failed.\n" : " done.\n", stderr);
}

void HprofReport::append(std::string_view text) {
  if (write_to(path_, "ae", text) || std::exchange(has_failed_, true)) return;
  std::fprintf(stderr, "HPROF ERROR: cannot write %s: %s\n", printable(path_.native()).c_str(),
               std::strerror(errno));
}

}  // namespace cairn::jvm
