#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <thread>
#include <vector>

#include "busy_threads.h"
#include "scenes.h"

extern "C" {
void count_between_blocks(long turns);
void keep_vectors(const void* from, void* to, int has_avx512);
int patchable();
extern char movable[], movable_end[];
}

namespace {

constexpr int kAllRights = PROT_READ | PROT_WRITE | PROT_EXEC;

char* map_code(std::size_t bytes, std::uintptr_t at = 0) {
  void* memory =
      mmap(reinterpret_cast<void*>(at), bytes, kAllRights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED);
  return static_cast<char*>(memory);
}

// mov $value, %eax; ret
void write_function(char* at, int value) {
  at[0] = '\xb8';
  std::memcpy(at + 1, &value, sizeof value);
  at[5] = '\xc3';
}

int run(void* code) { return reinterpret_cast<int (*)()>(code)(); }

void expect_status(pid_t child, int expected) {
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == expected);
}

}  // namespace

SCENE(counted_loop) {
  free(malloc(1));  // So that the slot is bound.
  count_between_blocks(100'000);
}

SCENE(loops_in_turn) {
  for (int round = 0; round < 3; ++round) churn_state(1'000'000);
}

SCENE(loops_in_threads) {
  std::array<std::thread, 3> threads;
  for (std::thread& thread : threads) thread = std::thread(churn_state, 1'000'000);
  for (std::thread& thread : threads) thread.join();
}

SCENE(vectors) {
  std::array<char, 64> from{};
  std::array<char, 64> to{};
  for (std::size_t index = 0; index < from.size(); ++index) from[index] = 100 - index;
  if (!__builtin_cpu_supports("avx")) return;
  keep_vectors(from.data(), to.data(), __builtin_cpu_supports("avx512f"));
  CHECK(from == to);
}

SCENE(generated_code) {
  char* const page = map_code(8192);
  const int file = memfd_create("code", 0);
  CHECK(ftruncate(file, 4096) == 0);
  auto* writable = static_cast<char*>(mmap(nullptr, 4096, PROT_WRITE, MAP_SHARED, file, 0));
  void* const alias = mmap(nullptr, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
  void* const private_alias = mmap(nullptr, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
  auto* const text = reinterpret_cast<char*>(patchable);
  CHECK(patchable() == 1);
  for (int value = 2; value < 200; ++value) {
    write_function(page + 4093, value);
    write_function(writable, value + 1);
    mprotect(text, 4096, PROT_READ | PROT_WRITE);
    write_function(text, value + 2);
    mprotect(text, 4096, PROT_READ | PROT_EXEC);
    CHECK(run(page + 4093) == value && run(alias) == value + 1 && patchable() == value + 2);
    CHECK(run(private_alias) == value + 1);
  }
}

// In more places than the cache has arenas.
SCENE(scattered_code) {
  for (std::uintptr_t place = 1; place <= 8 && __builtin_cpu_supports("avx"); ++place) {
    char* const page = map_code(4096, place << 36);
    std::memcpy(page, movable, movable_end - movable);
    CHECK(run(page) == 37);
  }
}

// This fills the cache twice over.
SCENE(endless_new_code) {
  char* const page = map_code(4096);
  beside_busy_threads([&] {
    for (int value = 0; value < 1'200'000; ++value) {
      write_function(page, value);
      CHECK(run(page) == value);
    }
  });
}

SCENE(libraries_come_and_go) {
  beside_busy_threads([] {
    for (int round = 0; round < 20; ++round) {
      void* const library = dlopen(round % 2 == 0 ? "./0.so" : "./1.so", RTLD_NOW);
      CHECK(run(dlsym(library, "number")) == round % 2 && dlclose(library) == 0);
    }
  });
}

SCENE(processes) {
  static std::atomic<int> signals_seen;
  handle(SIGUSR1, [](int, siginfo_t*, void*) { ++signals_seen; });
  beside_busy_threads([] {
    for (int round = 0; round < 5; ++round) {
      pid_t child = fork();
      if (child == 0) _exit(raise(SIGUSR1) + signals_seen + 1);
      expect_status(child, 2);
      child = vfork();  // NOLINT
      if (child == 0) _exit(signal(SIGUSR1, SIG_DFL) == SIG_DFL ? 0 : 3);
      expect_status(child, 3);
    }
    CHECK(WEXITSTATUS(std::system("exit 4")) == 4);
  });
  raise(SIGUSR1);
  CHECK(signals_seen == 1);
}

SCENE(exceptions) {
  int caught = 0;
  for (int round = 0; round < 100; ++round) {
    try {
      std::vector<char> vector(round % 2 == 0 ? 1 : std::size_t{1} << 60);
      vector.at(1) = 0;
    } catch (const std::exception&) {
      ++caught;
    }
  }
  CHECK(caught == 100);
}
