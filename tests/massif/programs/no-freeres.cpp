// massif: --time-unit=B --run-libc-freeres=no --run-cxx-freeres=no
// Nothing is freed, so there is no peak.
#include <cstdio>

int main() { std::printf("%d\n", new int[1000] != nullptr); }
