#include "formats/compression.h"

#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <new>

#include "base/error.h"

namespace cairn {
namespace {

constexpr int kGzipWindowBits = MAX_WBITS + 16;
constexpr std::size_t kChunkBytes = 1 << 17;

// Each of these hands what it unpacks to `take`, a chunk at a time.
template <class Take>
void stream_gzip(std::string_view packed, const Take& take) {
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  std::string chunk(kChunkBytes, '\0');
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = kChunkBytes;
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) throw Error("is cut short: its gzip data ends early");
    if (status != Z_OK && status != Z_STREAM_END) throw Error("is damaged: bad gzip data");
    take(std::string_view(chunk).substr(0, kChunkBytes - stream.avail_out));
    if (status == Z_STREAM_END && stream.avail_in == 0) return;
    if (status == Z_STREAM_END) inflateReset(&stream);
  }
}

template <class Take>
void stream_zstd(std::string_view packed, const Take& take) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_inBuffer input{packed.data(), packed.size(), 0};
  std::string chunk(kChunkBytes, '\0');
  while (true) {
    ZSTD_outBuffer output{chunk.data(), chunk.size(), 0};
    const std::size_t wanted = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(wanted) != 0) throw Error("is damaged: zstd: {}", ZSTD_getErrorName(wanted));
    take(std::string_view(chunk).substr(0, output.pos));
    if (input.pos < input.size) continue;
    if (wanted == 0) return;
    if (output.pos < output.size) throw Error("is cut short: its zstd data ends early");
  }
}

// Measures first, so that a decompression bomb is refused before it takes any memory.
template <class Stream>
std::string unpack(const Stream& stream) {
  std::size_t size = 0;
  stream([&](std::string_view chunk) { check_content_size(size += chunk.size()); });
  std::string content;
  content.reserve(size);
  stream([&](std::string_view chunk) { content += chunk; });
  return content;
}

}  // namespace

void check_content_size(std::uint64_t bytes) {
  if (bytes > kMaxContentBytes) {
    throw Error("is too large: the limit is {} GiB, once unpacked", kMaxContentBytes >> 30);
  }
}

bool looks_like_gzip(std::string_view content) { return content.starts_with("\x1f\x8b"); }
bool looks_like_zstd(std::string_view content) { return content.starts_with("\x28\xb5\x2f\xfd"); }

std::string gunzip(std::string_view packed) {
  return unpack([&](const auto& take) { stream_gzip(packed, take); });
}

std::string unzstd(std::string_view packed) {
  return unpack([&](const auto& take) { stream_zstd(packed, take); });
}

std::string gzip(std::string_view content) {
  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindowBits, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> cleanup(&stream, deflateEnd);
  std::string packed(deflateBound(&stream, content.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(content.data());
  stream.avail_in = static_cast<uInt>(content.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END || stream.total_in != content.size()) {
    throw Error("the output is too large to compress");
  }
  packed.resize(stream.total_out);
  return packed;
}

std::string zstd(std::string_view content) {
  constexpr int kLevel = 3;
  // Left uninitialized, so that the pages that compression saves are never touched.
  const std::size_t room = ZSTD_compressBound(content.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(room);
  const std::size_t size =
      ZSTD_compress(packed.get(), room, content.data(), content.size(), kLevel);
  if (ZSTD_isError(size) != 0) throw Error("cannot compress: {}", ZSTD_getErrorName(size));
  return {packed.get(), size};
}

}  // namespace cairn
