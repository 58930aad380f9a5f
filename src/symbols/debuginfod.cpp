#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <cstdlib>
#include <memory>

#include "base/descriptor.h"

namespace cairn {
namespace {

class DebuginfodClient {
 public:
  // The library brings curl and TLS with it, which are not safe to unload.
  DebuginfodClient() : library_(::dlopen("libdebuginfod.so.1", RTLD_LAZY)) {
    if (library_ != nullptr) client_ = entry<decltype(debuginfod_begin)>("debuginfod_begin")();
  }
  DebuginfodClient(const DebuginfodClient&) = delete;
  DebuginfodClient& operator=(const DebuginfodClient&) = delete;
  ~DebuginfodClient() {
    if (client_ != nullptr) entry<decltype(debuginfod_end)>("debuginfod_end")(client_);
  }

  std::string fetch(const std::string& build_id) const {
    if (client_ == nullptr) return {};
    char* path = nullptr;
    // A length of 0 says that the id is hex text.
    const Descriptor fd(entry<decltype(debuginfod_find_debuginfo)>("debuginfod_find_debuginfo")(
        client_, reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, &path));
    if (!fd) return {};
    const std::unique_ptr<char, decltype(&std::free)> owner(path, std::free);
    return path;
  }

 private:
  template <class Function>
  Function* entry(const char* name) const {
    return reinterpret_cast<Function*>(::dlsym(library_, name));
  }

  void* library_;
  debuginfod_client* client_ = nullptr;
};

}  // namespace

std::string fetch_from_debuginfod(const std::string& build_id) {
  const char* urls = std::getenv("DEBUGINFOD_URLS");
  if (urls == nullptr || *urls == '\0') return {};
  static const DebuginfodClient client;  // One for all requests, so that connections are reused.
  return client.fetch(build_id);
}

}  // namespace cairn
