// massif: --time-unit=B '--alloc-fn=char* ns::mk<char>(int)' '--ignore-fn=(anonymous namespace)::log(int)' '--alloc-fn=ns::*'
// Names are matched as they are printed, and a star is a star.
namespace ns {
template <class T>
T* mk(int n) {
  return new T[n];
}
}  // namespace ns
namespace {
char* log(int n) { return ns::mk<char>(n); }
}  // namespace

int main() {
  char* text = ns::mk<char>(30000);
  int* numbers = ns::mk<int>(20000);
  char* hidden = log(900000);
  delete[] numbers;
  delete[] hidden;
  delete[] text;
}
