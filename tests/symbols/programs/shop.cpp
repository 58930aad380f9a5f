// The tests know these line numbers.
extern "C" void here();
#define INLINED __attribute__((always_inline))
#define KEPT __attribute__((noinline))
volatile int after;  // Stored to after each call, so that none becomes a jump.

namespace shop {

template <class Item>
struct Cart {
  INLINED void add(Item) {
    here();
    after = 1;
  }
};

INLINED inline void fill(int count) { Cart<int>().add(count); }

KEPT void order(int count) {
  fill(count);
  after = 2;
}

namespace {
INLINED inline void restock() {
  const auto shelve = []() INLINED {
    here();
    after = 3;
  };
  shelve();
}
}  // namespace

KEPT void close() {
  struct Till {
    KEPT static void count() {
      restock();
      after = 4;
    }
  };
  Till::count();
  after = 5;
}

}  // namespace shop

int main(int count, char**) {
  shop::order(count);
  shop::close();
  here();
  return 0;
}
