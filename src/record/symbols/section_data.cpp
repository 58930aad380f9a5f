#include "record/symbols/section_data.h"

#include <fmt/format.h>
#include <isa-l/igzip_lib.h>
#include <sys/mman.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>

#include "record/symbols/byte_reader.h"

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
    if (!context_) throw std::bad_alloc();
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

void Unmapper::operator()(char* start) const { ::munmap(start, size); }

ZeroPages map_zero_pages(std::size_t size) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return {start != MAP_FAILED ? static_cast<char*>(start) : nullptr, Unmapper{size}};
}

SectionData::SectionData(const ElfFile::Section* section) {
  if (section == nullptr) return;
  name_ = section->name;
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
    ready_ = section->bytes;
    size_ = ready_.size();
    return;
  }

  if (reader.failed() || size > max_unpacked_bytes) {
    fail("has a damaged header, or holds over 16 GiB");
  } else if (method == ELFCOMPRESS_ZLIB) {
    decompressor_ = std::make_unique<ZlibDecompressor>(reader.rest());
  } else if (method == elf_compress_zstd) {
    decompressor_ = std::make_unique<ZstdDecompressor>(reader.rest());
  } else {
    fail(fmt::format("is compressed by an unknown method ({})", method));
  }
  if (decompressor_) size_ = size;
}

SectionData::~SectionData() = default;

void SectionData::store_at(char* pages) {
  buffer_ = pages;
  ready_ = {pages, ready_.copy(pages, ready_.size())};
}

std::string_view SectionData::prefix(std::uint64_t size) {
  if (decompressor_) unpack(std::min<std::uint64_t>(size, size_));
  return ready_;
}

void SectionData::unpack(std::uint64_t size) {
  if (buffer_ == nullptr && size != 0) {
    own_buffer_ = map_zero_pages(size_);
    if (!own_buffer_) return fail(fmt::format("cannot be unpacked: {}", std::strerror(errno)));
    buffer_ = own_buffer_.get();
  }
  while (ready_.size() < size) {
    char* const next = buffer_ + ready_.size();
    const std::size_t step = std::min(unpack_step, size_ - ready_.size());
    // Populating the pages at once is cheaper than a fault for each, which is what happens if this
    // fails.
    ::madvise(next, step, MADV_POPULATE_WRITE);
    if (!decompressor_->read(next, step)) return fail("is damaged, and cannot be unpacked");
    ready_ = {buffer_, ready_.size() + step};
  }
  if (ready_.size() == size_) decompressor_.reset();
}

void SectionData::fail(std::string_view why) {
  problem_ = fmt::format("its section {} {}", name_, why);
  // A decompressor notices damage late, so what it unpacked before is in doubt too.
  ready_ = {};
  decompressor_.reset();
}

std::string_view SectionData::unit_at(std::uint64_t offset) {
  if (offset >= size_) return {};
  const auto length = ByteReader(prefix(offset + 12), offset).unit_length();
  if (length.bytes == 0 || length.bytes > size_) return {};
  const std::uint64_t size = length.own_size() + length.bytes;
  return ByteReader(prefix(offset + size), offset).take(size);
}

}  // namespace cairn
