#include "record/scan/java_scan.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <numeric>

#include "base/error.h"
#include "ledger/object_graph.h"
#include "record/ledger_reader/folder_access.h"
#include "record/scan/free_memory.h"
#include "record/scan/ownership.h"

namespace cairn {
namespace {

void require_whole(bool is_whole) {
  if (!is_whole)
    throw Error("the JVM's graph is cut short, as by a kill or a full recording folder");
}

class GraphFile {
 public:
  explicit GraphFile(const std::filesystem::path& path)
      : file_(path, std::ios::binary), left_(std::filesystem::file_size(path)) {}

  template <class Row>
  std::vector<Row> read(std::uint64_t count) {
    require_whole(count <= left_ / sizeof(Row));
    left_ -= count * sizeof(Row);
    std::vector<Row> rows(count);
    require_whole(file_
                      .read(reinterpret_cast<char*>(rows.data()),
                            static_cast<std::streamsize>(count * sizeof(Row)))
                      .good());
    return rows;
  }

 private:
  std::ifstream file_;
  std::uint64_t left_;
};

std::vector<std::string> split_names(const std::vector<char>& text) {
  std::vector<std::string> names(1);
  for (const char letter : text)
    letter == '\0' ? void(names.emplace_back()) : names.back().push_back(letter);
  return names;
}

void add_edges(const std::vector<ledger::GraphEdge>& edges, HeapGraph& graph) {
  std::vector<std::uint32_t>& first = graph.first_edge;
  first.resize(graph.node_count() + 1);
  for (const ledger::GraphEdge& edge : edges) {
    require_whole(edge.from < graph.node_count() && edge.to < graph.first_root());
    ++first[edge.from];
  }
  std::partial_sum(first.begin(), first.end(), first.begin());
  graph.edges.resize(edges.size());
  for (const ledger::GraphEdge& edge : edges) {
    const bool is_local =
        edge.from >= graph.first_root() &&
        graph.roots[edge.from - graph.first_root()].kind == Owner::Kind::thread_stack;
    const std::uint32_t doubts =
        (edge.is_incidental != 0 ? kIncidental : 0U) | (is_local ? kFromStack : 0U);
    graph.edges[--first[edge.from]] = Edge(edge.to, doubts);
  }
}

RawScan scan_graph_file(GraphFile file, Scan::Point point) {
  constexpr std::array kKinds = {Owner::Kind::variable, Owner::Kind::thread_stack,
                                 Owner::Kind::runtime};
  const ledger::GraphHeader header = file.read<ledger::GraphHeader>(1).front();
  require_whole(header.edges <= UINT32_MAX && header.roots < kMostNodes / 2);
  require_memory_for_scan(header.objects);
  HeapGraph graph{file.read<ledger::ListedBlock>(header.objects)};
  std::vector edges = file.read<ledger::GraphEdge>(header.edges);
  const std::vector roots = file.read<ledger::GraphRoot>(header.roots);
  const std::vector<std::string> names = split_names(file.read<char>(header.name_bytes));
  const auto name = [&](std::uint64_t number) -> const std::string& {
    require_whole(number < names.size());
    return names[number];
  };
  if (header.failure != 0) return failed_scan(point, name(header.failure));
  for (const ledger::GraphRoot& root : roots) {
    require_whole(root.kind < kKinds.size());
    graph.roots.push_back({kKinds[root.kind], name(root.name)});
  }
  add_edges(edges, graph);
  std::erase_if(edges, [](const ledger::GraphEdge& edge) { return edge.field == 0; });
  const auto ends_of = [](const ledger::GraphEdge& edge) { return std::pair(edge.from, edge.to); };
  std::ranges::sort(edges, {}, ends_of);

  RawScan raw{.scan = {.point = point, .microseconds = header.microseconds}};
  count_sites(graph.blocks, raw);
  const auto find_link = [&](Node from, Node to) -> RawScan::Link {
    const auto found = std::ranges::lower_bound(edges, std::pair(from, to), {}, ends_of);
    if (found == edges.end() || ends_of(*found) != std::pair(from, to)) return {};
    return name(found->field);
  };
  find_owners(graph, find_link, raw);
  return raw;
}

}  // namespace

std::optional<RawScan> scan_java_graph(const std::filesystem::path& folder, std::uint32_t ledger,
                                       Scan::Point point) {
  const Descriptor file =
      open_file_in(folder, ledger::graph_file_name(ledger, point == Scan::Point::exit), O_RDONLY);
  if (!file) return std::nullopt;
  try {
    return scan_graph_file(GraphFile(path_through(file)), point);
  } catch (const std::bad_alloc&) {
    return failed_scan(point, "cairn ran out of memory");
  } catch (const std::exception& error) {
    return failed_scan(point, error.what());
  }
}

}  // namespace cairn
