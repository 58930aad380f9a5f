// A shop's day in three phases. With -DNEW_BUILD its products are larger and it keeps no receipts.
#include <cairn/cairn.h>

#include <chrono>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

struct Product {
#ifdef NEW_BUILD
  char photo[400];
#endif
  char name[200];
};

struct Order {
  long product;
  double price;
  char address[80];
};

struct Shop {
  std::vector<std::unique_ptr<Product>> catalog;
  std::map<long, Order> orders;
  std::vector<std::string> receipts;
};

void* volatile kept;

[[gnu::noinline]] void wait_now_and_then(long step) {
  if (step % 500 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

[[gnu::noinline]] void load_catalog(Shop& shop) {
  for (long step = 0; step < 20000; ++step) {
    shop.catalog.push_back(std::make_unique<Product>());
    wait_now_and_then(step);
  }
}

[[gnu::noinline]] std::string print_receipt(long order) {
  std::string receipt(90, '-');
  receipt += std::to_string(order);
  return receipt;
}

[[gnu::noinline]] void take_order(Shop& shop, long number) {
  shop.orders[number] = Order{number % 20000};
#ifndef NEW_BUILD
  if (number % 3 == 0) shop.receipts.push_back(print_receipt(number));
#endif
}

[[gnu::noinline]] void serve(Shop& shop) {
  for (long number = 0; number < 45000; ++number) {
    take_order(shop, number);
    wait_now_and_then(number);
  }
}

[[gnu::noinline]] void write_summary(Shop& shop) {
  std::vector<Order> rows;
  for (; !shop.orders.empty(); shop.orders.erase(shop.orders.begin())) {
    if (shop.orders.size() % 2 == 0) rows.push_back(shop.orders.begin()->second);
    wait_now_and_then(static_cast<long>(shop.orders.size()) * 2 / 3);
  }
  kept = rows.data();
}

[[gnu::noinline]] void leak_settings() { kept = std::malloc(70001); }

int main() {
  Shop shop;
  leak_settings();
  load_catalog(shop);
  cairn_mark("open");
  serve(shop);
  cairn_mark("closed");
  write_summary(shop);
}
