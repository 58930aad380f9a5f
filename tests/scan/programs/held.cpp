// Usage: held [ORDERS [wait|kill]]. The right answers at the end, with 1,000 orders:
//   lost: 50 x 120 (drop), the head of a chain (40) and one of a ring (72): 52 blocks, 6,112 B
//   lost through those: 6 x 40 and 3 x 72: 9 blocks, 456 B
//   shop retains 1,000 x (24 + 300) B, and per_thread 2,001 B
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

struct Order {
  Order* next;
  long number;
  char* receipt;
};
struct Shop {
  long opened;
  struct {
    long count;
    Order* first;
  } orders;
};

Shop shop;
thread_local void* per_thread;
char* into_the_middle;
void* volatile sink;
std::atomic<bool> is_holding;

[[gnu::noinline]] void** make(std::size_t size) { return static_cast<void**>(std::malloc(size)); }

[[gnu::noinline]] void take_order(long number) {
  shop.orders.first = new Order{shop.orders.first, number, static_cast<char*>(std::malloc(300))};
}

// The only pointer to each lost block stays behind in memory that a live block then gets.
[[gnu::noinline]] void drop() {
  for (int count = 0; count < 50; ++count) {
    void** const scratch = make(300);
    scratch[9] = make(120);
    sink = scratch;
    std::free(sink);
    take_order(count);
  }
}

[[gnu::noinline]] void lose_linked(int count, std::size_t size, bool is_ring) {
  void** const first = make(size);
  void** last = first;
  while (--count > 0) last = static_cast<void**>(*last = make(size));
  *last = is_ring ? first : nullptr;
  sink = first;
}

// The lost blocks' addresses also stay in the unused part of a stack.
void* lose_some(void* /*unused*/) {
  drop();
  lose_linked(7, 40, false);
  lose_linked(4, 72, true);
  return sink = nullptr;
}

void* hold(void* /*unused*/) {
  pthread_setname_np(pthread_self(), "holder");
  void* volatile const block = make(2002);
  is_holding = true;
  while (block != nullptr) pause();
  return nullptr;
}

int main(int count, char** words) {
  pthread_t thread{};
  pthread_create(&thread, nullptr, hold, nullptr);
  while (!is_holding) usleep(1000);
  pthread_create(&thread, nullptr, lose_some, nullptr);
  pthread_join(thread, nullptr);
  const long orders = count > 1 ? std::strtol(words[1], nullptr, 10) : 1000;
  for (long number = 50; number < orders; ++number) take_order(number);
  per_thread = make(2001);
  into_the_middle = reinterpret_cast<char*>(make(2003)) + 1001;
  *static_cast<void**>(
      mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = make(2004);
  const std::string_view ending = count > 2 ? words[2] : "";
  if (ending == "kill") std::raise(SIGKILL);
  if (ending == "wait") {
    std::puts("ready");
    std::fflush(stdout);
    return std::getchar() == 'q' ? 0 : 1;
  }
}
