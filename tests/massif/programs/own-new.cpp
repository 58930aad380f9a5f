// massif: --time-unit=B --depth=2
// A program's own operator new is an allocation function, and does not use up the depth.
#include <cstdlib>
#include <new>

void* operator new(std::size_t size) { return std::malloc(size); }
void* operator new[](std::size_t size) { return operator new(size); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }

static char* inner() { return new char[50000]; }
static char* outer() { return inner(); }

int main() { delete[] outer(); }
