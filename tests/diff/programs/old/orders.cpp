// An order book before a change that costs memory; ../new holds it afterwards.
#include <cstdio>
#include <functional>
#include <list>
#include <string>
#include <vector>

struct Order {
  long id;
  double price;
};

template <class Item>
struct Shelf {
  void stock(int count) { items.emplace_back(new Item[count]); }
  std::vector<Item*> items;
};

struct Book {
  void place(long id) { orders.push_back({id, 1.5}); }
  void annotate() { notes.emplace_back(300, 'n'); }

  std::list<Order> orders;
  std::list<std::string> notes;
};

static void repeat(int times, const std::function<void(int)>& step) {
  for (int turn = 0; turn < times; turn++) step(turn);
}

int main() {
  Book book;
  Shelf<int> shelf;
  std::vector<std::vector<char>> frames(2000);
  std::vector<std::vector<char>> replies(2000);
  repeat(2000, [&](int turn) { frames[turn].resize(3000); });
  repeat(2000, [&](int turn) { replies[turn].resize(500); });
  repeat(30000, [&](int turn) { book.place(turn); });
  repeat(9000, [&](int) { book.annotate(); });
  repeat(64, [&](int) { shelf.stock(10000); });
  std::printf("%zu\n", book.orders.size() + shelf.items.size());
}
