#include <random>

#include "analysis/sketch.h"
#include "analysis/tree/pruning.h"
#include "explore/explore.h"
#include "live/live.h"

namespace cairn::test {
namespace {

using CallTrees = ExploreTest;

TEST_F(CallTrees, LeadToTheCallerInBothDirections) {
  record("shop.cpp");
  EXPECT_THAT(must("cairn tree p.cairn --root=main"), ContainsRegex(R"(^Live at the peak, .*

 4.00 MiB +9.%  main  shop.cpp
 3.00 MiB +7.%  ├ import_catalog  shop.cpp:18
 3.00 MiB +7.%  │ make_orders  shop.cpp:16
 3.00 MiB +7.%  │ std::vector<>::vector
 1.00 MiB +2.%  └ read_basket  shop.cpp:19
)"));
  const json up = ask("tree p.cairn --bottom-up")["rows"];
  EXPECT_EQ(up[0], entry_of(up, "function", "make_orders"));
  EXPECT_EQ(up[0]["value"], 4 << 20);
  EXPECT_EQ(up[1], entry_of(up, "function", "import_catalog"));
  EXPECT_EQ(up[1]["depth"], 1);
  EXPECT_EQ(ask("tree p.cairn --measure=count --root='rem*'")["rows"][0]["value"], 500);
  EXPECT_EQ(ask("tree p.cairn --at=exit")["total"], 50'000);
  const json range = ask("tree p.cairn --bottom-up --at=peak..exit")["rows"];
  EXPECT_EQ(entry_of(range, "function", "make_orders")["value"], -(4 << 20));
  EXPECT_EQ(entry_of(range, "function", "remember")["value"], 50'000);
  EXPECT_THAT(must("cairn tree p.cairn"), Not(HasSubstr("_M_allocate")));
  EXPECT_THAT(must("cairn tree p.cairn --root='*_M_allocate'"), HasSubstr("_M_allocate"));
  for (const std::string bad :
       {"--root=nothing", "--at=exit..peak", "--measure=count --at=exit", "-i"}) {
    EXPECT_EQ(run("cairn tree p.cairn " + bad).status, 2) << bad;
  }
}

TEST_F(CallTrees, KeepFunctionsOfOneNameApart) {
  must(R"sh(for size in 3 7; do
      echo "static void* init(void) { return malloc($size << 20); } void* (*init$size)(void) = init;" >m$size.c
    done
    echo 'extern void *(*init3)(void), *(*init7)(void); int main() { init3(); init7(); }' >main.c
    gcc -g -include stdlib.h main.c m3.c m7.c && cairn run -o p.cairn ./a.out)sh");
  EXPECT_THAT(must("cairn tree p.cairn"),
              ContainsRegex("7.00 MiB .* init  m7.c.*3.00 MiB .* init  m3.c"));
}

Sketch random_heap(std::mt19937& random) {
  Sketch sketch;
  std::vector<std::uint64_t> bytes;
  for (int site = 0; site < 60; ++site) {
    std::vector<Call> calls(random() % 12);
    for (Call& call : calls) {
      const std::string name = "f" + std::to_string(random() % 6);
      call = random() % 4 == 0 ? in_libc(name)
                               : Call{name, "/a/a.c", 1 + static_cast<std::uint32_t>(random() % 2)};
    }
    sketch.site(calls, {random() % 1000, 1});
    bytes.push_back(random() % 3 * (random() % 1000));
  }
  sketch.snapshot(1, bytes);
  return sketch;
}

void expect_sums(CallTree& tree, NodeId node) {
  std::int64_t of_sites = 0;
  for (const SiteId site : tree.sites_of(node)) of_sites += tree.values()[site];
  std::int64_t of_children = tree[node].self;
  for (const NodeId child : tree.children(node)) {
    of_children += tree[child].value;
    expect_sums(tree, child);
  }
  EXPECT_EQ(of_sites, tree[node].value);
  EXPECT_EQ(of_children, tree[node].value);
}

TEST(AnyCallTree, AddsUpAndFitsItsRows) {
  std::mt19937 random(19);
  for (std::size_t round = 0; round < 16; ++round) {
    Sketch sketch = random_heap(random);
    const Blame blame(sketch.profile);
    const FoldedStacks stacks(sketch.profile, blame, sketch.process(), round % 4 < 2);
    CallTree tree(stacks, values_of_sites(sketch.profile, sketch.process(), {}));
    tree.start(round % 2 == 0 ? TreeDirection::top_down : TreeDirection::bottom_up);
    EXPECT_EQ(tree[NodeId::root].value, sketch.process().timeline[0].heap_bytes);
    EXPECT_THAT(prune(tree, 10 + round).size(),
                testing::AllOf(testing::Ge(5U), testing::Le(10 + round)));
    tree.set_values(
        values_of_sites(sketch.profile, sketch.process(), {TreeMeasure::allocated_bytes}));
    EXPECT_EQ(tree[NodeId::root].value, tree.total());
    expect_sums(tree, NodeId::root);
  }
}

class InTmux : public ExploreTest {
 protected:
  void SetUp() override {
    if (!has_program("tmux")) GTEST_SKIP() << "no tmux";
    record("shop.cpp");
  }

  // `press KEYS... TEXT` sends keys and waits for a screen that has the text.
  void drive(const std::string& command, const std::string& script) const {
    const Outcome outcome = run(kPrelude + R"(
      tm() { tmux -u -S tmux.socket "$@"; }
      trap 'tm capture-pane -p; tm kill-server; touch go' EXIT
      shows() { tm capture-pane -p | grep -qE -- "$1"; }
      press() { tm send-keys "${@:1:$#-1}"; await shows "${!#}"; }
      gone() { await eval "! shows '$1'"; }
      tm -f /dev/null new -d -x 80 -y 24 'trap : INT; stty -g >before; )" +
                                command + R"(
        echo "left with $?"; stty -g >after; echo done; read'
      )" + script + R"sh(
      await shows done
      shows 'left with 0' && cmp before after &&
        [ "$(tm display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" = '0 1 0' ])sh");
    EXPECT_EQ(outcome.status, 0) << outcome.err << outcome.out;
  }
};

TEST_F(InTmux, TheExplorerFollowsKeysAndResizesAndRestoresTheTerminal) {
  drive("cairn tree -i - <p.cairn", R"sh(
    await shows '3.00 MiB.*▸ import_catalog'
    press Down Right Right 'Stack .*make_orders ← import_catalog ← main'
    await shows 'Types +Order\[\] 100%'
    await shows "16> .*The orders' line"
    press Enter _M_allocate
    press Left Left Left '▸ import_catalog'
    press '?' 'Change the measure'
    press Left d '4.00 MiB.*▾ make_orders'
    press / B a s k Enter '/Bask'
    gone '% .*import_catalog'
    press Escape '% .*import_catalog'
    press / z z Enter 'No row has "zz"'
    press e '48.8 KiB +100%.*remember'
    press m 'Live at the exit.*: 500 blocks'
    press m m 'Allocations in the whole run'
    press p r e '-4.00 MiB.*make_orders'
    tm resize-window -x 50 -y 14
    await eval '[ "$(tm capture-pane -p | sed -n 14p | cut -c1-6)" = "? help" ]'
    tm resize-window -x 20 -y 4
    await shows 'The window is'
    tm resize-window -x 120 -y 40
    await shows '^(─){120}$'
    tm send-keys C-c)sh");
}

TEST_F(InTmux, TheExplorerMarksNoLineOfAnEditedSource) {
  must(R"sh(cp "$SRC/tests/explore/programs/shop.cpp" . && g++ -g -O1 shop.cpp -o prog &&
    cairn run -o p.cairn ./prog && touch -d tomorrow shop.cpp)sh");
  drive("cairn tree -i --bottom-up p.cairn", R"sh(
    await shows 'shop.cpp:16 +.edited since the build'
    await shows "16  .*The orders' line"
    tm send-keys q)sh");
}

TEST_F(InTmux, TopDrillsDownAndKeepsItsPlaceAsTheProgramRuns) {
  drive(
      "cairn run -o q.cairn ./prog go 2>/dev/null & until cairn snapshot $! -o now 2>/dev/null;"
      " do sleep 0.05; done; cairn top --interval=0.1 $!",
      R"sh(
    await shows '4.00 MiB.*make_orders'
    press Right '1.00 MiB.*▸ read_basket'
    press Down Down Right '1.00 MiB.*  main'
    title=$(tm capture-pane -p | head -1)
    await eval '[ "$(tm capture-pane -p | head -1)" != "$title" ]'
    await shows '▾ read_basket'
    press Escape 'Held now by'
    tm send-keys q)sh");
}

}  // namespace
}  // namespace cairn::test
