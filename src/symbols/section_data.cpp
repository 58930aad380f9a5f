#include "symbols/section_data.h"

#include <isa-l/igzip_lib.h>
#include <sys/mman.h>
#include <zstd.h>

#include <algorithm>

#include "symbols/byte_reader.h"

namespace cairn {

class Decompressor {
 public:
  virtual ~Decompressor() = default;
  // Writes exactly the next `size` bytes, or fails.
  virtual bool read(char* out, std::size_t size) = 0;
};

namespace {

constexpr std::uint64_t max_unpacked_bytes = std::uint64_t{16} << 30;
constexpr std::size_t unpack_step = 128 << 10;
constexpr std::uint64_t elf_compress_zstd = 2;  // <elf.h> has it from glibc 2.37.

// ISA-L is twice as fast as zlib and, unlike libdeflate, can stop and go on.
class ZlibDecompressor : public Decompressor {
 public:
  explicit ZlibDecompressor(std::string_view packed) : packed_(packed) {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_ZLIB;
  }

  bool read(char* out, std::size_t size) override {
    const auto offered = static_cast<std::uint32_t>(std::min<std::size_t>(packed_.size(), 1 << 30));
    state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(packed_.data()));
    state_.avail_in = offered;
    state_.next_out = reinterpret_cast<std::uint8_t*>(out);
    state_.avail_out = static_cast<std::uint32_t>(size);
    // After an error its counters mean nothing.
    if (isal_inflate(&state_) != ISAL_DECOMP_OK || state_.avail_in > offered) return false;
    packed_.remove_prefix(offered - state_.avail_in);
    return state_.avail_out == 0;
  }

 private:
  std::string_view packed_;
  inflate_state state_{};
};

class ZstdDecompressor : public Decompressor {
 public:
  explicit ZstdDecompressor(std::string_view packed) : input_{packed.data(), packed.size(), 0} {}

  bool read(char* out, std::size_t size) override {
    ZSTD_outBuffer output{out, size, 0};
    // A call stops at the end of a frame, and lld writes many.
    while (context_ && output.pos < size) {
      const std::size_t before = input_.pos + output.pos;
      if (ZSTD_isError(ZSTD_decompressStream(context_.get(), &output, &input_)) != 0) return false;
      if (input_.pos + output.pos == before) break;
    }
    return output.pos == size;
  }

 private:
  ZSTD_inBuffer input_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

SectionData::SectionData(const ElfFile::Section* section) {
  if (section == nullptr) return;
  ByteReader reader(section->bytes);
  std::uint64_t method = ELFCOMPRESS_ZLIB;
  std::uint64_t size = 0;
  if ((section->header.sh_flags & SHF_COMPRESSED) != 0) {
    method = reader.number(4);
    reader.take(4);
    size = reader.number(8);
    reader.take(8);
  } else if (section->name.starts_with(".zdebug_") && reader.take(4) == "ZLIB") {
    size = __builtin_bswap64(reader.number(8));
  } else {
    extent_ = section->bytes;
    ready_ = extent_.size();
    return;
  }
  if (size > max_unpacked_bytes) return;
  if (method != ELFCOMPRESS_ZLIB && method != elf_compress_zstd) return;

  void* mapping = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return;
  buffer_ = static_cast<char*>(mapping);
  extent_ = {buffer_, size};
  if (method == ELFCOMPRESS_ZLIB) {
    decompressor_ = std::make_unique<ZlibDecompressor>(reader.rest());
  } else {
    decompressor_ = std::make_unique<ZstdDecompressor>(reader.rest());
  }
}

SectionData::~SectionData() {
  if (buffer_ != nullptr) ::munmap(buffer_, extent_.size());
}

std::string_view SectionData::prefix(std::uint64_t size) {
  while (decompressor_ && ready_ < size) {
    const std::size_t step = std::min(unpack_step, extent_.size() - ready_);
    ::madvise(buffer_ + ready_, step, MADV_POPULATE_WRITE);  // Cheaper than a fault a page.
    if (!decompressor_->read(buffer_ + ready_, step)) {
      // Damage shows late, so what came before it is in doubt too.
      ready_ = 0;
      decompressor_.reset();
      break;
    }
    ready_ += step;
    if (ready_ == extent_.size()) decompressor_.reset();
  }
  return extent_.substr(0, ready_);
}

std::string_view SectionData::unit_at(std::uint64_t offset) {
  if (offset >= extent_.size()) return {};
  const auto length = ByteReader(prefix(offset + 12), offset).unit_length();
  if (length.bytes == 0 || length.bytes > extent_.size()) return {};
  const std::uint64_t size = length.own_size() + length.bytes;
  return ByteReader(prefix(offset + size), offset).take(size);
}

}  // namespace cairn
