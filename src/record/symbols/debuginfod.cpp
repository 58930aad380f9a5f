#include "record/symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "base/descriptor.h"
#include "base/error.h"

namespace cairn {
namespace {

class DebuginfodClient {
 public:
  // The library brings curl and TLS with it, which are not safe to unload.
  DebuginfodClient() : library_(::dlopen("libdebuginfod.so.1", RTLD_LAZY)) {
    if (library_ == nullptr) throw Error("libdebuginfod.so.1 is not installed");
    find_ = entry<decltype(debuginfod_find_debuginfo)>("debuginfod_find_debuginfo");
    find_code_ = entry<decltype(debuginfod_find_executable)>("debuginfod_find_executable");
    end_ = entry<decltype(debuginfod_end)>("debuginfod_end");
    client_ = entry<decltype(debuginfod_begin)>("debuginfod_begin")();
    if (client_ == nullptr) throw Error("libdebuginfod could not start");
  }
  DebuginfodClient(const DebuginfodClient&) = delete;
  DebuginfodClient& operator=(const DebuginfodClient&) = delete;
  ~DebuginfodClient() { end_(client_); }

  std::string fetch(const std::string& build_id, BuildPart part) const {
    auto* const find = part == BuildPart::code ? find_code_ : find_;
    char* path = nullptr;
    // A length of 0 says that the id is hex text.
    const Descriptor fd(
        find(client_, reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, &path));
    if (fd.get() == -ENOENT) return {};
    if (!fd) throw Error("{}", std::strerror(-fd.get()));
    const std::unique_ptr<char, decltype(&std::free)> owner(path, std::free);
    return path;
  }

 private:
  template <class Function>
  Function* entry(const char* name) const {
    void* address = ::dlsym(library_, name);
    if (address == nullptr) throw Error("libdebuginfod.so.1 lacks {}", name);
    return reinterpret_cast<Function*>(address);
  }

  void* library_;
  decltype(debuginfod_find_debuginfo)* find_ = nullptr;
  decltype(debuginfod_find_executable)* find_code_ = nullptr;
  decltype(debuginfod_end)* end_ = nullptr;
  debuginfod_client* client_ = nullptr;
};

}  // namespace

std::string fetch_from_debuginfod(const std::string& build_id, BuildPart part) {
  const char* urls = std::getenv("DEBUGINFOD_URLS");
  if (urls == nullptr || *urls == '\0') return {};
  static const DebuginfodClient client;  // One for all requests, so that connections are reused.
  return client.fetch(build_id, part);
}

}  // namespace cairn
