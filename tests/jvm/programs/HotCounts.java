import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Array;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntSupplier;

/**
 * java HotCounts N: allocates in the ways that compilers treat specially, for long enough to be
 * compiled, and prints what a profiler must find. N is a multiple of 100.
 *
 * <pre>
 *   objects TYPE LIVE ALLOCATED
 *   bytes METHOD ALLOCATED        under that method, by the JVM's own count for the thread
 * </pre>
 */
public final class HotCounts {
    static final class Pooled implements Cloneable {
        int value;
        Pooled copy() {
            try {
                return (Pooled) clone();
            } catch (CloneNotSupportedException error) {
                throw new AssertionError(error);
            }
        }
    }
    static final class Cube {}
    static final class Ragged {}
    static final class Grown {}
    static final class Handled {}
    static final class Cyclic { Cyclic other; }
    static final class Thrown extends RuntimeException {}
    static final class Refused { Refused() { throw new Thrown(); } }
    static final class Pair { int left, right; }

    static final class Maker {
        static IntSupplier capture(int value) { return () -> value; }
    }

    static final com.sun.management.ThreadMXBean THREADS =
        (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    static final BigInteger LARGE = BigInteger.ONE.shiftLeft(700).subtract(BigInteger.TEN);
    static final char[] WIDE = {'\u4e16', '\u754c'};
    static final List<Object> kept = new ArrayList<>();
    static volatile Object sink;
    static int n;

    static void expect(String type, int live, int allocated) {
        System.out.println("objects HotCounts$" + type + " " + live + " " + allocated);
    }

    static void expectBytes(String method, Runnable work) {
        long thread = Thread.currentThread().getId();
        long first = THREADS.getThreadAllocatedBytes(thread);
        long before = THREADS.getThreadAllocatedBytes(thread);
        work.run();
        long after = THREADS.getThreadAllocatedBytes(thread);
        System.out.println("bytes HotCounts." + method + " " + (after - before - (before - first)));
    }

    /** Pools come and go, and their threads clone while collections are under way. */
    static void pools() throws Exception {
        Pooled original = new Pooled();
        for (int round = 0; round < 5; round++) {
            ExecutorService pool = Executors.newFixedThreadPool(4);
            List<Future<Object>> results = new ArrayList<>();
            for (int task = 0; task < 20; task++) {
                results.add(pool.submit(() -> {
                    for (int i = 1; i < n / 100; i++) sink = original.copy();
                    return original.copy();
                }));
            }
            if (round == 2) System.gc();
            for (var result : results) kept.add(result.get());
            pool.shutdown();
        }
        kept.add(original);
        expect("Pooled", 101, n + 1);
    }

    static void dimensions() {
        for (int i = 0; i < n / 10; i++) sink = new Cube[2][3][i % 5];
        kept.add(sink);
        expect("Cube[][][]", 1, n / 10);
        expect("Cube[][]", 2, 2 * n / 10);
        expect("Cube[]", 6, 6 * n / 10);
        for (int i = 0; i < n / 10; i++) sink = Array.newInstance(Ragged.class, 4, 0);
        for (int i = 0; i < n / 10; i++) sink = new Ragged[7][];
        expect("Ragged[][]", 0, 2 * n / 10);
        expect("Ragged[]", 0, 4 * n / 10);
    }

    static void copies() {
        Grown[] original = new Grown[8];
        for (int i = 0; i < n; i++) sink = Arrays.copyOf(original, i % 32);
        for (int i = 0; i < n; i++) sink = Arrays.copyOfRange(original, 1, 5);
        kept.add(sink);
        kept.add(original);
        expect("Grown[]", 2, 2 * n + 1);
    }

    static void handlesAndLambdas() throws Throwable {
        MethodHandle make =
            MethodHandles.lookup().findConstructor(Handled.class, MethodType.methodType(void.class));
        for (int i = 0; i < n; i++) sink = (Handled) make.invokeExact();
        expect("Handled", 0, n);
        for (int i = 0; i < n; i++) {
            sink = Maker.capture(i);
            if (i % 100 == 0) kept.add(sink);
        }
        // Up to JDK 20 a lambda's class has a serial number.
        String name = sink.getClass().getName();
        expect(name.substring("HotCounts$".length(), name.indexOf('/')), n / 100, n);
    }

    static void garbage() {
        for (int i = 0; i < n / 2; i++) {
            Cyclic one = new Cyclic();
            one.other = new Cyclic();
            one.other.other = one;
            sink = one;
        }
        expect("Cyclic", 0, n);
        for (int i = 0; i < n / 10; i++) {
            try {
                sink = new Refused();
            } catch (Thrown thrown) {
                sink = thrown;
            }
        }
        expect("Thrown", 0, n / 10);
    }

    /** The compiler's own versions of these allocate too, and merge a concatenation's steps. */
    static void textAndNumbers(int i) {
        sink = new StringBuilder().append("row ").append(i).toString();
        sink = "cell " + i;
        sink = new String(WIDE);
        sink = Long.valueOf(i);
        sink = LARGE.multiply(LARGE.negate());
    }

    static void intrinsics() {
        for (int i = 0; i < n; i++) textAndNumbers(i);
    }

    /** The compiler removes the pair, and must make it after all when the rare branch is taken. */
    static int sum(int i) {
        Pair pair = new Pair();
        pair.left = i;
        pair.right = i >> 2;
        if (i == 10 * n - 1) kept.add(pair);
        return pair.left + pair.right;
    }

    static void escapes() {
        long total = 0;
        for (int i = 0; i < 10 * n; i++) total += sum(i);
        sink = total;
    }

    public static void main(String[] args) throws Throwable {
        n = Integer.parseInt(args[0]);
        pools();
        dimensions();
        copies();
        handlesAndLambdas();
        garbage();
        expectBytes("intrinsics", HotCounts::intrinsics);
        expectBytes("escapes", HotCounts::escapes);
        sink = null;
    }
}
