import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;

/**
 * java Peaks NAME: runs the method of that name, and prints the most bytes that it held at once.
 * With a second argument it then waits for input.
 * Nearly all are in arrays of long, whose size is the same with every collector.
 */
public final class Peaks {
    static final int KB = 1024;
    static final int MB = 1024 * KB;

    public static volatile Object sink;

    static long[] block(int bytes) { return new long[(bytes - 16) / 8]; }

    static void garbage(int bytes) {
        for (int made = 0; made < bytes; made += KB) sink = block(KB);
        sink = null;
    }

    /** With `waste` dead blocks from the same stack for each that it keeps. */
    static List<long[]> list(int bytes, int waste) {
        List<long[]> list = new ArrayList<>();
        for (int made = 0; made < bytes / KB * (waste + 1); made++) {
            long[] block = block(KB);
            if (made % (waste + 1) == 0) list.add(block); else sink = block;
        }
        return list;
    }

    /** Each block lives long enough to be promoted, so a young collection leaves dead ones behind. */
    static long window() {
        long[][] window = new long[10 * KB][];
        for (int made = 0; made < 300 * KB; made++) window[made % window.length] = block(KB);
        Reference.reachabilityFence(window);
        return 10 * MB;
    }

    /** Ends before any collection is due. */
    static long oneArray() {
        sink = block(24 * MB);
        sink = null;
        return 24 * MB;
    }

    static long spike() {
        garbage(100 * MB);
        list(20 * MB, 0);
        garbage(100 * MB);
        return 20 * MB;
    }

    /** All come from one stack, and the highest is neither the first nor the last. */
    static long spikes() {
        for (int megabytes : new int[] {6, 6, 3, 6, 6, 14, 6}) {
            list(megabytes * MB, 0);
            garbage(20 * MB);
        }
        return 14 * MB;
    }

    /** One stack makes many small lists, and then a large one, which is held for a while. */
    static long rareRequest() throws InterruptedException {
        for (int request = 0; request <= 1500; request++) {
            sink = null;
            sink = list(request == 1500 ? 14 * MB : 200 * KB, 0);
        }
        Thread.sleep(2000);
        sink = null;
        return 14 * MB;
    }

    static long slowGrowth() {
        list(12 * MB, 9);
        return 12 * MB;
    }

    /** Many equal buffers come and go over a steady heap, and one that is larger. */
    static long buffers() {
        List<long[]> steady = list(10 * MB, 0);
        for (int made = 0; made < 60; made++) {
            sink = block(made == 50 ? 9 * MB : 3 * MB);
            sink = null;
        }
        Reference.reachabilityFence(steady);
        return 19 * MB;
    }

    static long threads() throws Exception {
        Thread[] threads = new Thread[8];
        CyclicBarrier allBuilt = new CyclicBarrier(threads.length);
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Thread(() -> {
                garbage(5 * MB);
                List<long[]> own = list(2 * MB, 0);
                try {
                    allBuilt.await();
                } catch (Exception error) {
                    throw new IllegalStateException(error);
                }
                Reference.reachabilityFence(own);
                own = null;
                garbage(5 * MB);
            });
            threads[i].start();
        }
        for (Thread thread : threads) thread.join();
        return 16 * MB;
    }

    /** What is held softly counts, and what is held weakly does not. */
    static long references() {
        List<Object> references = new ArrayList<>();
        for (int i = 0; i < KB; i++) {
            references.add(new SoftReference<>(block(8 * KB)));
            references.add(new WeakReference<>(block(32 * KB)));
        }
        Reference.reachabilityFence(references);
        return 8 * MB;
    }

    public static void main(String[] args) throws Exception {
        System.out.println(Peaks.class.getDeclaredMethod(args[0]).invoke(null));
        if (args.length > 1) System.in.read();
    }
}
