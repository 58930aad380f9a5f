/** Keeps 2,000 pages in a static field to the end, and 20 MB in a local variable at the peak. */
public class Owners {
  interface Sized {
    int UNIT = 1000;
  }

  static class Linked {
    Page next;
  }

  static final class Page extends Linked implements Sized {
    int number;
    byte[] content = new byte[UNIT];
  }

  static Page pages;

  static int work() {
    byte[][] scratch = new byte[2000][];
    for (int index = 0; index < scratch.length; index++) scratch[index] = new byte[10_000];
    return scratch.length;
  }

  public static void main(String[] arguments) {
    for (int count = 0; count < 2000; count++) {
      Page page = new Page();
      page.next = pages;
      pages = page;
    }
    work();
  }
}
