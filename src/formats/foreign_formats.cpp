#include "formats/foreign_formats.h"

#include "base/error.h"
#include "formats/massif/scanning.h"

namespace cairn {
namespace {

// Its first line has heaptrack's version in hex, and the format's.
bool looks_like_heaptrack(std::string_view content) {
  if (!consume(content, "v ") || !take_number<16>(content) || !consume(content, " ")) return false;
  return take_number<16>(content) && trimmed_left(content).starts_with('\n');
}

}  // namespace

void refuse_foreign_format(std::string_view content) {
  consume(content, "\xEF\xBB\xBF");
  if (looks_like_heaptrack(content)) {
    throw Error(
        "is heaptrack's format; convert it with: heaptrack_print FILE --print-massif massif.out");
  }
  if (content.starts_with("heap_v2/")) {
    throw Error("is a jemalloc heap dump; open it with: jeprof --text PROGRAM FILE");
  }
  if (content.starts_with("heap profile:")) {
    throw Error(
        "is a heap dump in the text format of gperftools (tcmalloc) and Go; convert it with: go "
        "tool "
        "pprof -proto -output heap.pb.gz PROGRAM FILE");
  }
  if (content.starts_with("JAVA PROFILE ") && content.substr(0, 20).find('\0') != content.npos) {
    throw Error(
        "is HPROF's binary heap dump, which has no allocation sites; open it with Eclipse MAT or "
        "visualvm --openfile FILE, or record with cairn run --jvm");
  }
}

}  // namespace cairn
