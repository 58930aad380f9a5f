// Usage: threads FATES. For each letter, one line creates a thread, which is then (j)oined,
// (d)etached, left (r)unning, or (f)orgotten once it has ended. Others are forgotten that come from
// (o)ther code, from (c) thrd_create or from (s)td::thread. At a | the process forks.
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include <array>
#include <new>
#include <string_view>
#include <thread>

namespace {

void* run(void* for_good) {
  while (for_good != nullptr) pause();
  return nullptr;
}

int run_c11(void* /*unused*/) { return 0; }

void await_only(nlink_t threads) {
  struct stat tasks {};
  while (stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink != threads + 2) usleep(200);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  nlink_t running = 1;
  for (const char fate : std::string_view(argv[1])) {
    pthread_t id{};
    alignas(std::thread) std::array<char, sizeof(std::thread)> never_destroyed{};
    if (fate == '|') {
      if (fork() != 0) return wait(nullptr) < 0 ? 1 : 0;
      running = 1;
    } else if (fate == 'o') {
      pthread_create(&id, nullptr, run, nullptr);  // o
    } else if (fate == 'c') {
      thrd_create(&id, run_c11, nullptr);  // c
    } else if (fate == 's') {
      new (never_destroyed.data()) std::thread(run, nullptr);  // s
    } else {
      pthread_create(&id, nullptr, run, fate == 'r' ? argv : nullptr);  // f
    }
    if (fate == 'j') pthread_join(id, nullptr);
    if (fate == 'd') pthread_detach(id);
    if (fate == 'r') ++running;
    await_only(running);
  }
}
