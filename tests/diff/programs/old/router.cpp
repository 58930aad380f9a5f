// A router before a change that costs memory; ../new holds it afterwards.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct Route {
  unsigned prefix;
  unsigned hops[7];
};

struct Packet {
  virtual ~Packet() = default;
  char payload[248];
};

class Router {
 public:
  void learn(unsigned prefix) { routes_[prefix] = Route{prefix, {}}; }
  void enqueue() { queue_.push_back(std::make_unique<Packet>()); }
  void remember(int peer) { history_.push_back(std::string(90, 'h') + std::to_string(peer)); }
  void trace(int peer) { traces_[peer].resize(1500); }  // cause 2
  size_t size() const { return routes_.size() + queue_.size() + history_.size(); }

 private:
  std::map<unsigned, Route> routes_;
  std::deque<std::unique_ptr<Packet>> queue_;
  std::vector<std::string> history_;
  std::vector<char> traces_[600];
};

[[gnu::noinline]] static std::vector<std::vector<int>> make_tables(int count) {
  std::vector<std::vector<int>> tables(count);
  std::for_each(tables.begin(), tables.end(), [](auto& table) { table.resize(2048); });
  return tables;
}

int main() {
  static Router router;
  const auto tables = make_tables(900);
  for (unsigned prefix = 0; prefix < 50000; prefix++) router.learn(prefix);
  for (int packet = 0; packet < 20000; packet++) router.enqueue();
  for (int peer = 0; peer < 30000; peer++) router.remember(peer);
  for (int peer = 0; peer < 600; peer++) router.trace(peer);
  std::printf("%zu\n", router.size() + tables.size());
}
