import java.util.ArrayList;
import java.util.List;

// Virtual threads allocate in one method, after yields, under callers that stay frozen. Before JDK
// 21 they are platform threads.
public class Frozen {
    static class Marker {}

    static volatile Object sink;

    static void leaf() {
        Thread.yield();
        for (int i = 0; i < 20; i++) sink = new Marker();
    }

    // On the way back, the same frames are thawed above ever fewer frozen ones.
    static void down(int depth) {
        if (depth == 0) leaf(); else down(depth - 1);
        for (int i = 0; i < 5; i++) sink = new Marker();
    }

    static void left() { down(8); }
    static void right() { down(8); }

    static void work() {
        for (int i = 0; i < 50; i++) {
            left();
            right();
            right();
        }
    }

    public static void main(String[] arguments) throws Exception {
        Runnable work = Frozen::work;
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            if (Runtime.version().feature() >= 21) {
                threads.add((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work));
            } else {
                threads.add(new Thread(work));
                threads.get(i).start();
            }
        }
        for (Thread thread : threads) thread.join();
    }
}
