// A cache before a change that costs memory; ../new holds it afterwards.
import java.util.*;
import java.util.function.*;

public class Cache {
  static final Map<Integer, long[]> rows = new HashMap<>();
  static final List<Object> callbacks = new ArrayList<>();
  static final List<byte[]> pages = new ArrayList<>();

  static void fill(int key) {
    rows.computeIfAbsent(key, k -> new long[20]);
  }

  public static void main(String[] arguments) {
    IntConsumer addPage = number -> pages.add(new byte[4096]);
    for (int number = 0; number < 2000; number++) addPage.accept(number);
    for (int key = 0; key < 20000; key++) {
      int captured = key;
      callbacks.add((IntSupplier) () -> captured);
      fill(key);
    }
  }
}
