// Usage: storm [iterate|signals|tight]. Four threads do nothing but malloc, free and dlopen.
// SIGTERM gives status 0 if every thread still advances and no block was damaged.
// iterate also allocates inside dl_iterate_phdr, signals has a slow handler that interrupts malloc,
// and tight has small blocks alone.
#include <dlfcn.h>
#include <link.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

std::string_view mode;
std::atomic<long> turns[4];

int churn(dl_phdr_info* /*object*/, size_t /*size*/, void* /*data*/) {
  for (int count = 0; count < 200; count++) free(malloc(16));
  return 0;
}

void work(unsigned id) {
  void** held[64] = {};
  for (unsigned random = id + 1;; turns[id]++) {
    if (mode == "tight" && churn(nullptr, 0, nullptr) == 0) continue;
    if (mode == "iterate") dl_iterate_phdr(churn, nullptr);
    for (int count = 0; count < 1000; count++) {
      random = random * 1664525 + 1013904223;
      void**& block = held[random >> 26];
      if (block != nullptr && *block != block) abort();
      free(block);
      block = static_cast<void**>(malloc(16 + (random >> 8) % 4000));
      *block = block;
    }
    void* plugin = dlopen("./plugin.so", RTLD_NOW);
    if (plugin == nullptr) abort();
    dlclose(plugin);
  }
}

sigset_t block(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_BLOCK, &only, nullptr);
  return only;
}

int main(int argc, char** argv) {
  mode = argc > 1 ? argv[1] : "";
  const sigset_t ending = block(SIGTERM);
  for (unsigned id = 0; id < 4; id++) std::thread(work, id).detach();
  if (mode == "signals") {
    signal(SIGALRM, [](int) {
      for (volatile int turn = 0; turn < 200000;) turn = turn + 1;
    });
    block(SIGALRM);
    const itimerval every{{0, 1000}, {0, 1000}};
    setitimer(ITIMER_REAL, &every, nullptr);
  }
  puts("ready");
  fflush(stdout);
  int signal = 0;
  sigwait(&ending, &signal);
  for (const std::atomic<long>& each : turns) {
    for (long before = each, waits = 0; each < before + 2; usleep(10000)) {
      if (++waits > 5000) _exit(3);
    }
  }
  _exit(0);
}
