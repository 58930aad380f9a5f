// Two callers of one function hold the peak, and then a third leaks.
#include <unistd.h>

#include <cstdlib>
#include <vector>

#define SEPARATE __attribute__((noinline))

struct Order {
  char text[1024];
};

void* volatile kept;

SEPARATE std::vector<Order> make_orders(std::size_t count) {
  return std::vector<Order>(count);  // The orders' line.
}
SEPARATE std::vector<Order> import_catalog() { return make_orders(3072); }
SEPARATE std::vector<Order> read_basket() { return make_orders(1024); }

SEPARATE void remember() {
  for (int index = 0; index < 500; ++index) kept = std::malloc(100);
}

// With a file's name, it waits at the peak for that file.
int main(int count, char** words) {
  {
    const std::vector<Order> catalog = import_catalog();
    const std::vector<Order> basket = read_basket();
    while (count > 1 && access(words[1], F_OK) != 0) usleep(10'000);
  }
  remember();
}
