#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace net {

struct Route {
  unsigned prefix;
  unsigned hops[7];
};

struct Packet {
  virtual ~Packet() = default;
  char payload[344];
};

class Switch {
 public:
  [[gnu::noinline]] void note_peer(int peer) {
    std::string entry(90, 'h');
    history_.push_back(std::move(entry) + std::to_string(peer));
  }

  [[gnu::noinline]] void accept() {
    auto packet = std::make_unique<Packet>();  // cause 1
    queue_.push_back(std::move(packet));
  }

  void add_route(unsigned prefix) {
    routes_[prefix] = Route{prefix, {}};  // cause 3
  }

  size_t size() const { return routes_.size() + queue_.size() + history_.size(); }

 private:
  std::map<unsigned, Route> routes_;
  std::deque<std::unique_ptr<Packet>> queue_;
  std::vector<std::string> history_;
};

}  // namespace net
