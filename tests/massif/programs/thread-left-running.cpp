// massif: --time-unit=B --detailed-freq=1 --threshold=5
// Only the runtime frees anything here, at exit, while a thread is still there.
#include <unistd.h>

#include <cstdio>
#include <thread>

int main() {
  std::thread([] { pause(); }).detach();
  std::printf("%d\n", new char[200000] != nullptr);
}
