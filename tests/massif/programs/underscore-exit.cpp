// massif: --time-unit=B --threshold=0
// The runtime's frees make the peak after _exit too.
#include <unistd.h>

#include <cstdio>

int main() {
  std::printf("%d\n", new int[50000] != nullptr);
  std::fflush(stdout);
  _exit(7);
}
