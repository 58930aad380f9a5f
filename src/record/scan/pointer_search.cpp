#include "record/scan/pointer_search.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "record/scan/block_index.h"
#include "record/scan/large_vector.h"

namespace cairn {
namespace {

using Words = std::span<const std::uint64_t>;
constexpr std::uint64_t kWordBytes = sizeof(std::uint64_t);

std::uint64_t next_word(std::uint64_t address) { return (address + kWordBytes - 1) & -kWordBytes; }

// Python's collector keeps all containers in lists, through two words before each object. An
// object begins with a count and its type. Returns where those links are in a block, if they are.
std::size_t collector_links_in(Words block) {
  for (const std::size_t at : {0U, 2U}) {
    if (block.size() >= at + 4 && block[at] > UINT32_MAX && block[at + 2] != 0 &&
        (block[at + 2] & 0xffff'ffff'0000) < UINT32_MAX && block[at + 3] > UINT16_MAX) {
      return at;
    }
  }
  return SIZE_MAX - 2;
}

class PointerSearch {
 public:
  PointerSearch(const CopiedProcess& copy, const MemoryMap& map, HeapGraph& graph)
      : copy_(copy), regions_(map.roots), graph_(graph), blocks_(graph.blocks), index_(blocks_) {}

  void run(const std::vector<RemoteRange>& written) {
    constexpr std::uint64_t kWindowBytes = 256 << 10;
    graph_.first_edge = large_vector<std::uint32_t>(0, blocks_.size() + blocks_.size() / 8);
    graph_.edges = large_vector<Edge>(0, 4 * blocks_.size());
    std::vector<std::uint64_t> window;
    for (const RemoteRange range : written) {
      for (std::uint64_t at = range.begin; at < range.end; at += kWindowBytes) {
        window.resize(std::min(kWindowBytes, range.end - at) / kWordBytes);
        copy_.memory().read_bytes(at, std::as_writable_bytes(std::span(window)));
        search_window(at, window);
      }
    }
    for (const CopiedThread& thread : copy_.threads()) {
      search_roots({{}, {Owner::Kind::thread_stack, thread.name}, kFromStack}, 0, thread.registers);
    }
    graph_.first_edge.resize(blocks_.size(), edge_count());
    for (std::vector<Edge>& edges : root_edges_) {
      graph_.first_edge.push_back(edge_count());
      graph_.edges.insert(graph_.edges.end(), edges.begin(), edges.end());
      edges = std::vector<Edge>();
    }
    graph_.first_edge.push_back(edge_count());
  }

 private:
  std::uint32_t edge_count() const {
    if (graph_.edges.size() > UINT32_MAX) throw Error("a scan is limited to 4 billion pointers");
    return static_cast<std::uint32_t>(graph_.edges.size());
  }

  // Windows come by rising address, so the blocks and regions are each gone through once.
  void search_window(std::uint64_t begin, Words words) {
    const std::uint64_t end = begin + words.size_bytes();
    const auto words_in = [&](std::uint64_t from, std::uint64_t to) {
      return words.subspan((from - begin) / kWordBytes, (std::max(from, to) - from) / kWordBytes);
    };
    constexpr std::size_t kLookAhead = 32;
    std::size_t ahead = 0;
    for (std::uint64_t at = begin; at < end;) {
      const std::size_t here = (at - begin) / kWordBytes;
      for (ahead = std::max(ahead, here);
           ahead < here + kLookAhead && ahead + kLookAhead < words.size(); ++ahead) {
        index_.prefetch_block(words[ahead]);
        index_.prefetch_bucket(words[ahead + kLookAhead]);
      }
      while (next_block_ < blocks_.size() && blocks_[next_block_].usable_end() <= at) ++next_block_;
      const std::uint64_t block_begins =
          next_block_ < blocks_.size() ? blocks_[next_block_].address : end;
      if (block_begins <= at) {
        const std::uint64_t stop = std::min(end, blocks_[next_block_].usable_end());
        search_block(words_in(at, stop), at == block_begins);
        at = next_word(stop);
        continue;
      }
      const std::uint64_t stop = std::min(end, block_begins);
      while (!regions_.empty() && regions_.front().end <= at) regions_ = regions_.subspan(1);
      for (const RootRegion& region : regions_) {
        if (region.begin >= stop) break;
        const std::uint64_t from = next_word(std::max(at, region.begin));
        search_roots(region, from, words_in(from, std::min(stop, region.end)));
      }
      at = next_word(stop);
    }
  }

  void search_block(Words words, bool is_start) {
    while (graph_.first_edge.size() <= next_block_) graph_.first_edge.push_back(edge_count());
    const std::size_t links =
        is_start && copy_.facts().has_python != 0 ? collector_links_in(words) : SIZE_MAX - 2;
    std::uint64_t previous = 0;
    for (std::size_t index = 0; index < words.size(); ++index) {
      const std::uint64_t word = words[index];
      if (word == previous) continue;
      const bool is_link = index - links < 2;
      const std::optional<Edge> edge = edge_to(word, is_link ? kIncidental : 0U);
      if (!edge || edge->target() == next_block_) continue;
      graph_.edges.push_back(*edge);
      if (!is_link) previous = word;
    }
  }

  [[gnu::always_inline]] std::optional<Edge> edge_to(std::uint64_t word,
                                                     std::uint32_t doubts) const {
    constexpr std::uint64_t kLongestHeader = 32;
    const Node node = index_.find(word);
    if (node == kNoNode) return std::nullopt;
    const ledger::ListedBlock block = blocks_[node];
    const std::uint64_t offset = word - block.address;
    if (offset != 0) {
      const bool may_follow_header = copy_.facts().may_have_headers != 0 && offset <= block.slack;
      if (offset >= block.size && !may_follow_header) return std::nullopt;
      if (offset > kLongestHeader || offset % kWordBytes != 0) doubts |= kInterior;
      if (is_next_chunk(block, word)) doubts |= kIncidental;
    }
    return Edge(node, doubts);
  }

  // A chunk of glibc's begins within the last word of the block before it.
  bool is_next_chunk(const ledger::ListedBlock& block, std::uint64_t word) const {
    return copy_.header().allocator == ledger::Allocator::glibc && word % 16 == 0 &&
           word + kWordBytes == block.usable_end() && word != block.address;
  }

  // Whether the word at an address links one of glibc's free chunks to that chunk, which links
  // back. A chunk has a forward and a backward link from its 16th byte on, and a large one two
  // more.
  bool is_free_list_link(std::uint64_t address, std::uint64_t chunk) const {
    const auto links = copy_.memory().try_read<std::array<std::uint64_t, 4>>(chunk + 16);
    return links && ((*links)[1] == address - 16 || (*links)[0] == address - 24 ||
                     (*links)[3] == address - 32 || (*links)[2] == address - 40);
  }

  void search_roots(const RootRegion& region, std::uint64_t begin, Words words) {
    const bool is_libc = region.data != nullptr && region.data->role == LoadedData::Role::libc;
    std::optional<std::size_t> root;
    const Variable* variable = nullptr;
    for (std::size_t index = 0; index < words.size(); ++index) {
      const std::optional<Edge> edge = edge_to(words[index], region.doubts);
      // The main arena's lists are in libc's data, which often has no symbols.
      if (!edge || (is_libc && is_next_chunk(blocks_[edge->target()], words[index]))) continue;
      if (region.root.kind == Owner::Kind::unrecorded_heap &&
          is_next_chunk(blocks_[edge->target()], words[index]) &&
          is_free_list_link(begin + index * kWordBytes, words[index])) {
        continue;
      }
      if (region.is_of_ended_thread && words[index] == blocks_[edge->target()].address) continue;
      const Variable* const here = variable_at(region, begin + index * kWordBytes);
      if (!root || here != variable) {
        variable = here;
        root = root_number(here == nullptr ? region.root
                                           : Root{Owner::Kind::variable, here->symbol,
                                                  region.root.module, here->address});
      }
      root_edges_[*root].push_back(*edge);
    }
  }

  static const Variable* variable_at(const RootRegion& region, std::uint64_t address) {
    if (region.data == nullptr) return nullptr;
    const std::vector<Variable>& variables = region.data->variables->global;
    address -= region.data->module.load_bias;
    const auto after = std::ranges::upper_bound(variables, address, {}, &Variable::address);
    if (after == variables.begin()) return nullptr;
    const Variable& last = *std::prev(after);
    return address - last.address < last.size ? &last : nullptr;
  }

  // Threads of one name are one root.
  std::size_t root_number(const Root& root) {
    const auto [entry, is_new] = root_numbers_.try_emplace(
        {root.kind, root.module, root.address, root.name}, graph_.roots.size());
    if (is_new) {
      graph_.roots.push_back(root);
      root_edges_.emplace_back();
    }
    return entry->second;
  }

  const CopiedProcess& copy_;
  std::span<const RootRegion> regions_;
  HeapGraph& graph_;
  std::span<const ledger::ListedBlock> blocks_;
  BlockIndex index_;
  std::size_t next_block_ = 0;
  std::map<std::tuple<Owner::Kind, std::size_t, std::uint64_t, std::string>, std::size_t>
      root_numbers_;
  std::vector<std::vector<Edge>> root_edges_;
};

}  // namespace

void find_pointers(const CopiedProcess& copy, const MemoryMap& map, HeapGraph& graph) {
  PointerSearch(copy, map, graph).run(map.written);
}

std::optional<std::uint64_t> offset_of_pointer(const CopiedProcess& copy, RemoteRange holder,
                                               const ledger::ListedBlock& block) {
  constexpr std::uint64_t kMostBytes = 4096;
  std::vector<std::uint64_t> words(std::min(holder.end - holder.begin, kMostBytes) / kWordBytes);
  words.resize(copy.memory().read_some(holder.begin, std::as_writable_bytes(std::span(words))) /
               kWordBytes);
  const auto found = std::ranges::find_if(words, [&](std::uint64_t word) {
    return word == block.address || word - block.address < block.size;
  });
  if (found == words.end()) return std::nullopt;
  return static_cast<std::uint64_t>(found - words.begin()) * kWordBytes;
}

}  // namespace cairn
