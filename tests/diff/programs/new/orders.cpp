// ../old after a change with three costs, which are marked. A new lambda renumbers the others, a
// class and a method are renamed and two lines are swapped, all of which cost nothing.
#include <cstdio>
#include <functional>
#include <list>
#include <string>
#include <vector>

struct Order {
  long id;
  double price;
};

static void repeat(int times, const std::function<void(int)>& step) {
  for (int turn = 0; turn < times; turn++) step(turn);
}

struct Ledger {
  [[gnu::noinline]] void annotate() { notes.emplace_back(300, 'n'); }
  [[gnu::noinline]] void submit(long id) { orders.push_back({id, 1.5}); }  // cause 2

  std::list<Order> orders;
  std::list<std::string> notes;
};

template <class Item>
struct Shelf {
  void stock(int count) { items.emplace_back(new Item[count]); }  // cause 1
  std::vector<Item*> items;
};

int main() {
  Ledger book;
  Shelf<long> shelf;
  std::vector<std::vector<char>> frames(2000);
  std::vector<std::vector<char>> replies(2000);
  std::string trail;
  repeat(1, [&](int) { trail.assign(200000, 't'); });  // cause 3
  repeat(2000, [&](int turn) { replies[turn].resize(500); });
  repeat(2000, [&](int turn) { frames[turn].resize(3000); });
  repeat(60000, [&](int turn) { book.submit(turn); });
  repeat(9000, [&](int) { book.annotate(); });
  repeat(64, [&](int) { shelf.stock(10000); });
  std::printf("%zu\n", book.orders.size() + shelf.items.size() + trail.size());
}
