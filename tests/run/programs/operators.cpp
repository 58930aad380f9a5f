// Calls every form of new and delete. With an argument it also has some fail.
#include <cstddef>
#include <new>

constexpr std::align_val_t kWide{256};
void* volatile blocks[12];
volatile std::size_t impossible = std::size_t{1} << 60;

[[gnu::noinline]] void plain() {
  for (int i = 0; i < 2; ++i) blocks[i] = ::operator new(101);
  for (int i = 2; i < 4; ++i) blocks[i] = ::operator new[](102);
}
[[gnu::noinline]] void nothrow() {
  blocks[4] = ::operator new(1003, std::nothrow);
  blocks[5] = ::operator new[](1004, std::nothrow);
}
[[gnu::noinline]] void aligned() {
  for (int i = 6; i < 8; ++i) blocks[i] = ::operator new(10005, kWide);
  for (int i = 8; i < 10; ++i) blocks[i] = ::operator new[](10006, kWide);
  blocks[10] = ::operator new(10007, kWide, std::nothrow);
  blocks[11] = ::operator new[](10008, kWide, std::nothrow);
}

void delete_all() {
  ::operator delete(blocks[0]);
  ::operator delete(blocks[1], 101);
  ::operator delete[](blocks[2]);
  ::operator delete[](blocks[3], 102);
  ::operator delete(blocks[4], std::nothrow);
  ::operator delete[](blocks[5], std::nothrow);
  ::operator delete(blocks[6], kWide);
  ::operator delete(blocks[7], 10005, kWide);
  ::operator delete[](blocks[8], kWide);
  ::operator delete[](blocks[9], 10006, kWide);
  ::operator delete(blocks[10], kWide, std::nothrow);
  ::operator delete[](blocks[11], kWide, std::nothrow);
}

[[gnu::noinline]] void handler() {
  blocks[0] = ::operator new(55);
  std::set_new_handler(nullptr);
}

[[gnu::noinline]] bool fails() {
  if (::operator new(impossible, std::nothrow) != nullptr) return false;
  if (::operator new[](impossible, kWide, std::nothrow) != nullptr) return false;
  std::set_new_handler(handler);
  try {
    blocks[1] = ::operator new(impossible);
  } catch (const std::bad_alloc&) {
    return true;
  }
  return false;
}

[[gnu::noinline]] void empty() { blocks[2] = ::operator new(0); }

extern "C" int exercise(bool with_failures) {
  if (with_failures && !fails()) return 1;
  if (with_failures) empty();
  plain();
  nothrow();
  aligned();
  delete_all();
  return 0;
}

int main(int argc, char**) { return exercise(argc > 1); }
