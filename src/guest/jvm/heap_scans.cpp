#include "guest/jvm/heap_scans.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "guest/base/system.h"
#include "guest/jvm/failed_call.h"
#include "guest/jvm/heap_walk.h"

namespace cairn::jvm {
namespace {

// A file that is cut short, as by a full folder, tells cairn that by its length.
void write_graph(const ObjectGraph& graph, std::uint64_t failure, const LedgerFile& file,
                 bool is_exit) {
  std::string names;
  for (const std::string& name : graph.names) names += name + '\0';
  const ledger::GraphHeader header{
      (guest::monotonic_nanoseconds() - file.header().start_nanoseconds) / 1000,
      graph.objects.size(),
      graph.edges.size(),
      graph.roots.size(),
      names.size(),
      failure};
  const auto descriptor = static_cast<int>(file.session().open_in_folder(
      ledger::graph_file_name(file.number(), is_exit).c_str(), O_CREAT | O_TRUNC));
  if (descriptor < 0) return;
  for (std::span<const std::byte> part :
       {std::span<const std::byte>(std::as_bytes(std::span(&header, 1))),
        std::as_bytes(std::span(graph.objects)), std::as_bytes(std::span(graph.edges)),
        std::as_bytes(std::span(graph.roots)), std::as_bytes(std::span(names))}) {
    for (ssize_t written = 1; !part.empty() && written > 0;) {
      written = ::write(descriptor, part.data(), part.size());
      part = part.subspan(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
  }
  ::close(descriptor);
}

}  // namespace

void HeapScans::scan_if_at_peak(JNIEnv& jni) {
  const std::uint64_t bytes = ledger::load(file_.header().collections.most_reachable_bytes);
  std::uint64_t least = least_bytes_.load(std::memory_order_relaxed);
  if (bytes < least || !least_bytes_.compare_exchange_strong(least, bytes + bytes / 10)) return;
  const std::lock_guard lock(mutex_);
  if (!has_scanned_exit_) scan(jni, false);
}

void HeapScans::scan_at_exit(JNIEnv& jni) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(has_scanned_exit_, true)) scan(jni, true);
}

void HeapScans::scan(JNIEnv& jni, bool is_exit) {
  std::string failure;
  try {
    const Liveness::KeptReferences kept(liveness_);
    return write_graph(walk_heap(jvmti_, jni, kept.objects()), 0, file_, is_exit);
  } catch (const FailedCall& call) {
    failure = fmt::format("the JVM's {} failed with JVMTI error {}", call.name,
                          static_cast<int>(call.error));
  } catch (const std::bad_alloc&) {
    failure = "the JVM's process ran out of memory";
  }
  write_graph({.names = {"", failure}}, 1, file_, is_exit);
}

}  // namespace cairn::jvm
