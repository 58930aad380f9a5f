#include "formats/load.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/plain_text.h"
#include "formats/cairn/cairn_reader.h"
#include "formats/compression.h"
#include "formats/dhat/dhat_reader.h"
#include "formats/digest/digest.h"
#include "formats/foreign_formats.h"
#include "formats/hprof/hprof_reader.h"
#include "formats/massif/massif_reader.h"
#include "formats/massif/ms_print_reader.h"
#include "formats/pprof/pprof_reader.h"

namespace cairn {
namespace {

std::string read_whole(int fd) {
  struct stat status {};
  if (::fstat(fd, &status) != 0) throw Error("{}", std::strerror(errno));
  if (S_ISDIR(status.st_mode)) throw Error("is a directory, not a profile");
  std::string content;
  if (S_ISREG(status.st_mode)) {
    check_content_size(static_cast<std::uint64_t>(status.st_size));
    content.reserve(static_cast<std::size_t>(status.st_size));
  }
  std::array<char, 1 << 16> chunk;
  while (const ssize_t got = ::read(fd, chunk.data(), chunk.size())) {
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw Error("{}", std::strerror(errno));
    check_content_size(content.size() + static_cast<std::size_t>(got));
    content.append(chunk.data(), static_cast<std::size_t>(got));
  }
  return content;
}

struct Format {
  bool (*recognises)(std::string_view content);
  Profile (*read)(std::string_view content);
};

// The first that recognises a file reads it.
constexpr std::array kFormats = {
    Format{looks_like_cairn, read_cairn},   Format{looks_like_pprof, read_pprof},
    Format{looks_like_digest, read_digest}, Format{looks_like_dhat, read_dhat},
    Format{looks_like_massif, read_massif}, Format{looks_like_ms_print, read_ms_print},
    Format{looks_like_hprof, read_hprof},
};

Profile parse_uncompressed(std::string_view content) {
  if (content.empty()) throw Error("is empty");
  refuse_foreign_format(content);
  for (const Format& format : kFormats) {
    if (format.recognises(content)) return format.read(content);
  }
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) {
    throw Error("is UTF-16; convert it with iconv -f UTF-16 -t UTF-8");
  }
  throw Error(
      "is not a profile: cairn reads .cairn files, massif.out files, the text of ms_print and "
      "of HPROF, pprof's heap profiles and DHAT's JSON");
}

}  // namespace

std::string read_path(const std::string& path) {
  if (path == "-") return read_whole(STDIN_FILENO);
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) throw Error("{}", std::strerror(errno));
  return read_whole(file.get());
}

Profile parse_profile(std::string_view content) {
  if (looks_like_gzip(content)) return parse_uncompressed(gunzip(content));
  if (looks_like_zstd(content)) return parse_uncompressed(unzstd(content));
  return parse_uncompressed(content);
}

Profile load_profile(const std::string& path) {
  try {
    return parse_profile(read_path(path));
  } catch (const Error& error) {
    throw Error("{}: {}", path == "-" ? "standard input" : printable(path), error.what());
  }
}

}  // namespace cairn
