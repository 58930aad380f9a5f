// massif: --time-unit=B --detailed-freq=7 --threshold=2
// cflags: -O2
// compare: useful
// Long chains of inlined calls, and a lambda.
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace shop {
struct Item {
  std::string name;
  std::vector<double> prices;
};
template <class T>
__attribute__((noinline)) std::shared_ptr<T> make(int n) {
  return std::make_shared<T>(T{std::string(4000 + 64 * n, 'x'), std::vector<double>(900)});
}
}  // namespace shop

int main() {
  std::map<int, std::shared_ptr<shop::Item>> items;
  std::unordered_map<int, std::vector<int>> orders;
  const std::function<void(int)> add = [&](int n) { items[n] = shop::make<shop::Item>(n); };
  for (int n = 0; n < 6; n++) {
    add(n);
    orders[n % 3].resize(1000 * (n + 1));
  }
  return items.size() != 6;
}
