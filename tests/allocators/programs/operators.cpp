// Uses every form of new and delete.
#include <new>
#include <thread>

#include "expect.h"

static volatile size_t too_much = size_t{1} << 62;
constexpr std::align_val_t kWide{64};

SITE void plain_forms() {
  operator delete(keep(operator new(1001)));
  operator delete(keep(operator new(1002)), 1002);
  operator delete[](keep(operator new[](1003)));
  operator delete(keep(operator new(1004, std::nothrow)), std::nothrow);
  keep(operator new[](1005, std::nothrow));
  keep(operator new(6));
}

SITE void aligned_forms() {
  operator delete(keep(operator new(1001, kWide)), kWide);
  operator delete[](keep(operator new[](1002, kWide, std::nothrow)), 1002, kWide);
  keep(operator new(1003, kWide));
}

SITE void after_failure() { keep(operator new(333)); }

SITE void in_thread() {
  for (int round = 0; round < 5000; ++round) operator delete(keep(operator new(40)));
}

int main() {
  EXPECT(plain_forms, 1001 + 1002 + 1003 + 1004 + 1005 + 6, 6, 1011);
  EXPECT(aligned_forms, 1001 + 1002 + 1003, 3, 1003);
  EXPECT(after_failure, 333, 1, 333);
  EXPECT(in_thread, 2 * 5000 * 40, 2 * 5000, 0);
  plain_forms();
  aligned_forms();
#ifndef CANNOT_THROW
  try {
    keep(operator new(too_much));
    CHECK(false);
  } catch (const std::bad_alloc&) {
  }
#endif
  after_failure();
  std::thread other(in_thread);
  in_thread();
  other.join();
}
