#include "record/attach/library_loading.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/own_files.h"
#include "record/ledger_reader/folder_access.h"
#include "record/symbols/elf_file.h"
#include "record/trace/remote_calls.h"

namespace cairn {
namespace {

std::unique_ptr<ElfFile> open_guest_library(std::string_view file_name) {
  const std::filesystem::path path = guest_library(file_name);
  std::unique_ptr<ElfFile> file = ElfFile::open(path);
  if (!file) throw Error("cannot read {}, a part of cairn", path.string());
  return file;
}

const ElfFile& recorder_file() {
  static const std::unique_ptr<ElfFile> file = open_guest_library("libcairn-recorder.so");
  return *file;
}

// Another build of cairn may have attached before, and its recorder stays loaded.
std::size_t recorder_hash() {
  const ElfFile& file = recorder_file();
  return std::hash<std::string_view>()(file.build_id().empty() ? file.image() : file.build_id());
}

std::string memory_file_name() { return fmt::format("{:x}/libcairn-recorder.so", recorder_hash()); }
std::string memory_file_path() { return fmt::format("/memfd:{} (deleted)", memory_file_name()); }

// The loader takes a library whose path it has seen before for the same one, and a program may load
// its own from a descriptor too. So the path is spelled as no other is.
std::string descriptor_path(std::int64_t descriptor) {
  std::string path = "/proc/thread-self/fd/";
  for (std::size_t bit = 0; bit < 32; ++bit) path += (recorder_hash() >> bit & 1) != 0 ? "./" : "/";
  return path + std::to_string(descriptor);
}

bool write_all_at(const Descriptor& file, std::string_view bytes, std::size_t offset) {
  return ::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) ==
         std::ssize(bytes);
}

// Another thread could have put any file in the descriptor's place, and cairn may be root.
Descriptor open_memory_file(const std::filesystem::path& path) {
  const Descriptor found(::open(path.c_str(), O_PATH | O_CLOEXEC));
  std::error_code ignored;
  if (struct stat file{}; ::fstat(found.get(), &file) != 0 || !S_ISREG(file.st_mode) ||
                          file.st_nlink != 0 || file.st_size != 0 ||
                          read_symlink(path_through(found), ignored) != memory_file_path()) {
    throw Error("{} was closed or replaced before cairn could hand the recorder over; try again",
                path.string());
  }
  return Descriptor(::open(path_through(found).c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK));
}

void fill_with_recorder(const std::filesystem::path& path) {
  std::string_view image = recorder_file().image();
  // The rest is for debuggers, and would take memory for as long as the process lives.
  std::size_t loaded_bytes = 0;
  for (const auto& [name, header, bytes] : recorder_file().sections()) {
    if ((header.sh_flags & SHF_ALLOC) != 0)
      loaded_bytes = std::max(loaded_bytes, header.sh_offset + bytes.size());
  }
  image = image.substr(0, loaded_bytes);
  const Descriptor file = open_memory_file(path);
  // The magic number comes last, so that if cairn is killed the loader refuses the file.
  if (!write_all_at(file, image.substr(SELFMAG), SELFMAG) ||
      !write_all_at(file, image.substr(0, SELFMAG), 0)) {
    throw Error("cannot hand the recorder over through {}: {}", path.string(),
                std::strerror(errno));
  }
}

}  // namespace

const RemoteObject* attached_recorder_in(const RemoteRuntime& runtime) {
  const auto found = std::ranges::find(runtime.objects(), memory_file_path(), &RemoteObject::path);
  return found == runtime.objects().end() ? nullptr : &*found;
}

void load_recorder(const RemoteRuntime& runtime) {
  const RemoteProcess& process = runtime.process();
  const RemoteObject& libc = runtime.libc();
  const std::uint64_t system_call = libc.find("syscall").begin;
  const std::uint64_t last_error = libc.find("dlerror").begin;
  // Before glibc 2.34, dlopen is in a library that the process may not have.
  const std::uint64_t open_library =
      libc.find(last_error != 0 ? "dlopen" : "__libc_dlopen_mode").begin;
  if (system_call == 0 || open_library == 0)
    throw Error("the libc of process {} has no dlopen", process.pid());

  // The recorder registers fork handlers. Before glibc 2.36, which added arc4random, that takes a
  // lock which fork holds while it runs the program's.
  RemoteCalls calls(runtime, libc.defines("arc4random") ? RemoteRange() : libc.find("fork"));
  const std::size_t create = calls.add(
      system_call, {SYS_memfd_create, calls.set_text(0, memory_file_name()), MFD_CLOEXEC});
  const std::size_t load =
      calls.add(open_library, {calls.set_text(1, "/"), RTLD_NOW | RTLD_NODELETE});
  const std::size_t explain = last_error == 0 ? 0 : calls.add(last_error);
  calls.pass_result(create, calls.add(system_call, {SYS_close}), 1);
  std::string failure;
  calls.run([&](const trace::SystemCall& call, std::int64_t result) {
    if (call.number != SYS_memfd_create) return;
    if (result < 0) {
      failure = fmt::format("memfd_create: {}", std::strerror(static_cast<int>(-result)));
      return;
    }
    fill_with_recorder(process.folder_of(calls.thread()) / "fd" / std::to_string(result));
    calls.set_text(1, descriptor_path(result));
  });
  if (calls.result_of(load) != 0) return;
  if (failure.empty() && last_error != 0)
    failure = process.read_text(calls.result_of(explain), 300);
  throw Error(
      "process {} could not load the recorder, which takes a descriptor, its own /proc and leave "
      "to map code: {}",
      process.pid(), failure);
}

GuestLibraryCopy::GuestLibraryCopy(std::string_view file_name, const Target& target,
                                   const RecordingFolder& recording)
    : inner_folder_(recording.inner_path()) {
  const std::unique_ptr<ElfFile> library = open_guest_library(file_name);
  if (recording.is_foreign()) make_own_folder(target, recording.inner_path().parent_path());
  const Descriptor file = open_file_in(own_.folder ? path_through(own_.folder) : recording.path(),
                                       file_name, O_WRONLY | O_CREAT);
  if (!write_all_at(file, library->image(), 0) || ::fchmod(file.get(), 0444) != 0)
    throw Error("cannot write into {}: {}", inner_folder_.string(), std::strerror(errno));
}

void GuestLibraryCopy::make_own_folder(const Target& target, const std::filesystem::path& place) {
  own_.parent = open_folder_in(target.folder() / "root", place);
  std::string path = path_through(own_.parent) / "cairn.lib.XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) {
    // cairn's user does not exist in that user namespace, and so can own nothing there.
    if (errno == EOVERFLOW) return;
    throw Error("cannot make a folder in {}: {}", place.string(), std::strerror(errno));
  }
  own_.name = std::filesystem::path(path).filename();
  Descriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  // Whoever owns the parent could have swapped it for another.
  if (struct stat made{}; ::fstat(folder.get(), &made) != 0 || made.st_uid != ::geteuid() ||
                          !std::filesystem::is_empty(path_through(folder)) ||
                          ::fchmod(folder.get(), 0755) != 0) {
    throw Error("cannot make a folder of cairn's own in {}", place.string());
  }
  own_.folder = std::move(folder);
  inner_folder_ = place / own_.name;
}

GuestLibraryCopy::OwnFolder::~OwnFolder() {
  if (folder) remove_all_in(path_through(folder));
  if (!name.empty()) ::unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR);
}

}  // namespace cairn
