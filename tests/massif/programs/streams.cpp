// massif: --time-unit=B --detailed-freq=1 --threshold=0.5
// compare: useful
// An exception, iostreams, and a static object's constructor and destructor.
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <vector>

static std::vector<int> table(5000);

int main() {
  try {
    std::ostringstream text;
    text << std::string(3000, 'x');
    throw std::runtime_error(text.str());
  } catch (const std::exception& error) {
    std::cout << error.what()[0] << std::endl;
  }
}
