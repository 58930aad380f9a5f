// Code that invites a wrong answer. See known.cpp for the marks.
#include <cstdlib>
#include <memory>
#include <memory_resource>
#include <new>
#include <vector>

// NOLINTBEGIN: nothing is freed, and types are punned, on purpose.
#define OUT_OF_LINE [[gnu::noinline]]
#define TEN_TIMES(code) code code code code code code code code code code

const void* volatile sink;
OUT_OF_LINE void keep(const void* pointer) { sink = pointer; }

struct Point {
  long x = 1, y = 2;
};
struct Size {
  long width = 1, height = 2;
};
struct Header {
  long kind, length;
};
struct Animal {
  virtual ~Animal() = default;
  virtual int legs() const { return 0; }
  long age = 0;
};
struct Bird : Animal {
  int legs() const override { return 2; }
};
struct Horse : Animal {
  int legs() const override { return 4; }
};
struct Stable {  // Starts with a vtable that is not its own.
  Horse horse;
  long hay[6] = {};
};
struct Slow {  // Much happens before a derived class sets its vtable.
  [[gnu::always_inline]] Slow() {
    keep(this);
    TEN_TIMES(TEN_TIMES(sink = nullptr;))
  }
  virtual ~Slow() = default;
};
struct Snail : Slow {};
struct Swimmer {
  virtual ~Swimmer() = default;
  long fins = 2;
};
struct Duck : Bird, Swimmer {};
struct Buffer {
  explicit Buffer(int size)
      : bytes(new char[size]),  // may be: char[]
        numbers(size) {}        // may be: int[]
  char* bytes;
  std::vector<int> numbers;
};
struct Pooled {
  static void* operator new(std::size_t size) {
    static char *next, *end;
    if (next == end) {
      next = static_cast<char*>(std::malloc(256 * 16));
      end = next + 256 * 16;
    }
    return (next += size) - size;
  }
  long a = 1, b = 2;
};
union Either {
  Either() : point() {}
  Point point;
  char text[48];
};
template <class T>
struct Mallocator {
  using value_type = T;
  T* allocate(std::size_t count) { return static_cast<T*>(std::malloc(count * sizeof(T))); }
  void deallocate(T* block, std::size_t) { std::free(block); }
};

OUT_OF_LINE void placement(int count) {
  char* buffer = new char[1024];                                 // may be: char[]
  keep(new (buffer) Point);
  char* sized = new char[count * 32];                            // may be: char[]
  keep(new (sized) Bird);
  keep(new (new unsigned char[count * 64]) Point);               // may be: unsigned char[]
  keep(new (new char[256]) Bird);                                // may be: char[]
  auto* packet = reinterpret_cast<Header*>(new char[sizeof(Header) + count * 16]);  // may be: char[]
  keep(packet);
  auto* page = reinterpret_cast<Header*>(new char[4096]);        // may be: char[]
  keep(page);
  keep(new (::operator new(4096)) Bird);                         // may be:
  keep(new (std::malloc(512)) Point);                            // may be:
  keep(new (std::malloc(sizeof(Horse))) Horse);                  // may be: Horse
  std::vector<char> store(count * 16);                           // is: char[]
  keep(new (store.data()) Point);
  Animal* changed = new Bird;                                    // may be: Bird | Horse
  keep(changed);
  changed->~Animal();
  keep(new (changed) Horse);
  keep(new Pooled);                                              // may be: char[] | Pooled[]
}

OUT_OF_LINE Animal* make_animal(bool flies) { return flies ? static_cast<Animal*>(new Bird) : new Horse; }
OUT_OF_LINE std::unique_ptr<Animal> own_animal(bool flies) {
  if (flies) return std::make_unique<Bird>();
  return std::make_unique<Horse>();
}
OUT_OF_LINE std::shared_ptr<void> share_either(bool is_point) {
  if (is_point) return std::make_shared<Point>();
  return std::make_shared<Size>();
}

OUT_OF_LINE void inheritance(int count) {
  keep(new Stable);                                              // may be: Stable
  keep(&(new Stable)->horse);                                    // may be: Stable
  Slow* snail = new Snail;                                       // is: Snail
  keep(snail);
  Swimmer* duck = new Duck;                                      // is: Duck
  keep(duck);
  Bird* flock = new Bird[count];                                 // is: Bird[]
  keep(flock);
  Point* path = new Point[64];                                   // is: Point[]
  Horse* team = new Horse[24];                                   // is: Horse[]
  Header* headers = new Header[100];                             // is: Header[]
  keep(path), keep(team), keep(headers);
  keep(new Stable[count]);                                       // may be: Stable[]
  keep(new Either);                                              // may be: Either
  keep(make_animal(count > 0));                                  // may be: Bird
  keep(make_animal(count == 0));                                 // may be: Horse
  keep(own_animal(count > 0).get());                             // may be: Bird
  keep(own_animal(count == 0).get());                            // may be: Horse
  try {
    throw Bird();                                                // may be: Bird
  } catch (const Animal& caught) {
    keep(&caught);
  }
}

// Identical code, which a compiler or a linker may fold.
template <class T>
OUT_OF_LINE T* create() {
  T* made = new T;
  keep(made);
  return made;
}
template <class T>
OUT_OF_LINE static void grow(std::vector<T>& things) {
  things.emplace_back();
}
OUT_OF_LINE static void lose_point() { keep(std::make_unique<Point>().release()), keep(nullptr); }
OUT_OF_LINE static void lose_size() { keep(std::make_unique<Size>().release()), keep(nullptr); }
template std::unique_ptr<Buffer> std::make_unique<Buffer, int&>(int&);

OUT_OF_LINE void library(int count) {
  keep(create<Point>());                                         // may be: Point
  keep(create<Size>());                                          // may be: Size
  lose_point();                                                  // may be: Point
  lose_size();                                                   // may be: Size
  std::vector<Point> points;
  std::vector<Size> sizes;
  grow(points);                                                  // may be: Point[]
  grow(sizes);                                                   // may be: Size[]
  keep(share_either(count > 0).get());                           // may be: Point
  keep(share_either(count == 0).get());                          // may be: Size
  std::shared_ptr<void> shared = std::make_shared<Stable>();     // may be: Stable
  shared = std::make_shared<Horse>();                            // may be: Horse
  auto* volatile make_buffer = std::make_unique<Buffer, int&>;
  keep(make_buffer(count).get());                                // may be: Buffer
  std::vector<Point, Mallocator<Point>> own(count);              // is: Point[]
  std::vector<bool> bits(count);                                 // is: std::vector<bool>
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::vector<Point> in_arena(count, &arena);               // may be:
  keep(&points), keep(&sizes), keep(&shared), keep(&own), keep(&bits), keep(&in_arena);
}

int main(int argc, char**) {
  placement(argc + 9);
  inheritance(argc + 9);
  library(argc + 9);
}
// NOLINTEND
