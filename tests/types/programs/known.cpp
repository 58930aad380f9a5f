// Each line that allocates says what. With debug information, a line marked "is" must show all its
// types; "may be" allows unknown, for what optimized code does not always tell. No line may ever
// show a type that it does not list.
// even stripped: Circle | Square | Dot | Polygon | Triangle | Label | Left | std::string
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

// NOLINTBEGIN: nothing is freed, and types are punned, on purpose.
#define OUT_OF_LINE [[gnu::noinline]]

OUT_OF_LINE void keep(const void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

struct Order {
  long id = 1;
  double price = 2;
  int count = 3;
};
struct Row {
  long cells[5];
};
namespace shop {
template <class T, std::size_t N>
struct Shelf {
  T things[N];
};
enum class Size : short { small };
}  // namespace shop
namespace {
struct Hidden {
  long a, b;
};
struct Twin {
  long a, b;
};
}  // namespace

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const { return 0; }
  int id = 0;
};
struct Circle : Shape {
  explicit Circle(double r) : radius(r) {}
  double area() const override { return 3 * radius * radius; }
  double radius;
};
struct Square : Shape {
  explicit Square(double s) : side(s) {}
  double area() const override { return side * side; }
  double side;
};
struct Dot : Shape {  // No larger than its base.
  double area() const override { return 1; }
};
struct Polygon : Shape {
  OUT_OF_LINE Polygon() { keep(this); }
  long corners[4] = {};
};
struct Triangle : Polygon {  // Its base's constructor is called, and its own is inlined.
  double area() const override { return 2; }
};
struct Named {
  virtual const char* name() const { return ""; }
  virtual ~Named() = default;
};
struct Label : Named, Shape {};
struct Left : virtual Shape {
  long left = 0;
};
struct Wheel {  // Starts with a vtable that is not its own.
  Circle rim{1};
  long spokes = 32;
};
struct Plain {
  long first = 0;
};
struct Extended : Plain {
  long second = 0;
  long third = 0;
};
struct Logged {
  OUT_OF_LINE Logged() { keep(this); }
  OUT_OF_LINE ~Logged() { keep(this); }
  long lines[3];
};
struct alignas(64) Line {
  char bytes[64] = {};
};

OUT_OF_LINE Shape* make_shape(int kind) {
  if (kind == 0) return new Circle(1);
  return new Square(2);
}

OUT_OF_LINE Shape* build_in_one_place(int kind) {
  void* memory = ::operator new(sizeof(Circle));
  if (kind == 0) return new (memory) Circle(1);
  return new (memory) Square(2);
}

// Identical code, which a compiler or a linker may fold.
OUT_OF_LINE static Hidden* make_hidden() { return new Hidden{1, 2}; }
OUT_OF_LINE static Twin* make_twin() { return new Twin{1, 2}; }

template <class T>
OUT_OF_LINE void fill(std::vector<T>& things, int count) {
  for (int i = 0; i < count; ++i) things.push_back(T{});
}

Shape* shape;

OUT_OF_LINE void objects(int count) {
  shape = new Circle(1);                // is: Circle
  shape = new Dot;                      // is: Dot
  shape = new Polygon;                  // is: Polygon
  shape = new Triangle;                 // is: Triangle
  shape = new Label;                    // is: Label
  shape = new Left;                     // is: Left
  keep(new (std::nothrow) Square(2));   // is: Square
  keep(new Logged);                     // is: Logged
  Wheel* wheel = new Wheel;             // is: Wheel
  Plain* plain = new Extended;          // may be: Extended
  Order* order = new Order;             // is: Order
  Line* line = new Line;                // is: Line
  long* number = new long(7);           // is: long
  Order* orders = new Order[count];     // is: Order[]
  Logged* logs = new Logged[count];     // is: Logged[]
  double* prices = new double[count];   // is: double[]
  char* text = new char[count];         // is: char[]
  Shape** shapes = new Shape*[count];   // is: Shape*[]
  for (const void* pointer : std::initializer_list<const void*>{wheel, plain, order, line, number, orders, logs, prices, text, shapes}) {
    keep(pointer);
  }
  for (int kind = 0; kind < count; ++kind) {
    keep(make_shape(kind % 2));          // may be: Circle | Square
    keep(build_in_one_place(kind % 2));  // may be:
    keep(new Square(kind));              // is: Square
  }
  keep(make_hidden());  // may be: Hidden
  keep(make_twin());    // may be: Twin
  delete shape;
  keep(new Row);  // may be: Row
}

OUT_OF_LINE void smart_pointers(int count) {
  auto unique = std::make_unique<Order>();            // is: Order
  auto array = std::make_unique<float[]>(count);      // is: float[]
  auto shared = std::make_shared<Row>();              // is: Row
  std::unique_ptr<Shape> base(new Square(1));         // is: Square
  std::shared_ptr<Shape> adopted(new Circle(1));      // is: Circle | std::shared_ptr<Circle> control block
  keep(unique.get()), keep(array.get()), keep(shared.get()), keep(&base), keep(&adopted);
}

OUT_OF_LINE void containers(int count) {
  struct Local {
    int value;
  };
  std::vector<Order> orders;
  std::vector<std::string> names;
  std::vector<const char*> words;
  std::vector<Hidden> hidden;
  std::vector<Twin> twins;
  std::vector<Local> locals;
  std::vector<std::pair<unsigned long, std::vector<short>>> pairs;
  std::vector<shop::Shelf<std::uint8_t, 3>> shelves;
  std::map<int, Row> rows;
  std::multimap<int, Row> many_rows;
  std::set<shop::Size> sizes;
  std::unordered_map<std::string, long> counts;
  std::list<Order> list;
  std::forward_list<int> chain;
  std::deque<double> queue;  // is: double[] | double*[]
  std::string text;
  std::wstring wide;
  for (int i = 0; i < count; ++i) {
    orders.emplace_back();               // is: Order[]
    names.emplace_back(40, 'x');         // is: std::string[] | std::string
    words.push_back("word");             // is: const char*[]
    hidden.push_back({i, i});            // may be: Hidden[]
    twins.push_back({i, i});             // may be: Twin[]
    locals.push_back({i});               // is: Local[]
    pairs.emplace_back();                // is: std::pair<unsigned long, std::vector<short>>[]
    shelves.emplace_back();              // is: shop::Shelf<unsigned char, 3>[]
    rows[i] = {};                        // is: std::map<int, Row> node
    many_rows.emplace(1, Row{});         // is: std::multimap<int, Row> node
    sizes.insert(shop::Size::small);     // is: std::set<shop::Size> node
    ++counts[std::string(1, char(i))];   // is: std::unordered_map<std::string, long> node | std::unordered_map<std::string, long> buckets
    list.emplace_back();                 // is: std::list<Order> node
    chain.push_front(i);                 // is: std::forward_list<int> node
    text += "some more";                 // is: std::string
    wide += L"some more";                // is: std::wstring
  }
  std::vector<Order*> order_pointers;
  std::vector<Row*> row_pointers;
  fill(order_pointers, count);  // may be: Order*[]
  fill(row_pointers, count);    // may be: Row*[]
  const auto copy = names;      // is: std::string[] | std::string
  keep(&copy), keep(&queue), keep(&hidden), keep(&twins), keep(&locals), keep(&words);
  keep(&list), keep(&chain), keep(&shelves), keep(&orders), keep(&pairs);
}

int main(int argc, char**) {
  objects(argc + 9);
  smart_pointers(argc + 9);
  containers(argc + 19);
}
// NOLINTEND
