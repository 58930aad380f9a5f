#include "formats/massif/massif_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <filesystem>
#include <memory>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/plain_text.h"
#include "base/progress.h"
#include "formats/compression.h"
#include "formats/massif/massif_reader.h"

namespace cairn {

std::optional<Profile> load_massif_as_written(const std::string& path) {
  std::error_code is_irregular;
  const std::uintmax_t size = std::filesystem::file_size(path, is_irregular);
  if (path == "-" || is_irregular || size > kMaxContentBytes) return std::nullopt;
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;  // The usual reader then says why.
  void* const start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) return std::nullopt;
  const auto unmap = [size](void* mapping) { ::munmap(mapping, size); };
  const std::unique_ptr<void, decltype(unmap)> mapping(start, unmap);

  const std::string_view content(static_cast<const char*>(start), size);
  if (!content.starts_with("desc:") || !looks_like_massif(content)) return std::nullopt;
  try {
    const Progress progress("reading the profile");
    return read_massif_as_written(content);
  } catch (const Error& error) {
    throw Error("{}: {}", printable(path), error.what());
  }
}

}  // namespace cairn
