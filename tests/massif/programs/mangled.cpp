// massif: --time-unit=B --demangle=no --alloc-fn=_ZN4pool4takeEm --read-inline-info=no
// cflags: -O1
namespace pool {
__attribute__((noipa)) char* take(unsigned long n) {
  char* block = new char[n];
  block[0] = 1;
  return block;
}
__attribute__((always_inline)) inline char* page() { return take(40000); }
__attribute__((noipa)) char* book() { return page() + 1; }
}  // namespace pool

int main() { delete[](pool::book() - 1); }
