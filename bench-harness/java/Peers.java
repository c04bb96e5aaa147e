import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * The harness's workloads on the JVM's timers: {@code java Peers.java PEER WORKLOAD SIZE...}.
 *
 * <p>Each mirrors its namesake in {@code src/workloads}, warms up first, and prints bare numbers.
 */
public class Peers {
    static final int CORES = Runtime.getRuntime().availableProcessors();
    static final long MILLI = 1_000_000, SECOND = 1_000_000_000;

    interface Peer {
        Object schedule(Runnable task, long delayNanos);

        boolean cancel(Object timer);

        /** Lags while the peer's own thread has work left. */
        long pending() throws Throwable;
    }

    abstract static class JdkPeer implements Peer {
        ScheduledExecutorService service;

        public Object schedule(Runnable task, long delayNanos) {
            return service.schedule(task, delayNanos, TimeUnit.NANOSECONDS);
        }

        public boolean cancel(Object timer) {
            return ((Future<?>) timer).cancel(false);
        }
    }

    static final class Executor extends JdkPeer {
        final ScheduledThreadPoolExecutor executor = new ScheduledThreadPoolExecutor(CORES);

        Executor() {
            executor.setRemoveOnCancelPolicy(true);
            service = executor;
        }

        public long pending() {
            return executor.getQueue().size();
        }
    }

    static final class ForkJoin extends JdkPeer {
        ForkJoin() {
            if (!(new ForkJoinPool(CORES) instanceof ScheduledExecutorService pool)) {
                throw new UnsupportedOperationException("this JDK's ForkJoinPool cannot schedule");
            }
            service = pool;
        }

        public long pending() throws Throwable {
            return (long) ForkJoinPool.class.getMethod("getDelayedTaskCount").invoke(service);
        }
    }

    /** Through constant method handles, which the JIT inlines, so this file compiles without Netty. */
    static final class Netty implements Peer {
        static final Class<?> TIMER, TASK;
        static final MethodHandle NEW_TIMEOUT, CANCEL, ADAPT;

        static {
            try {
                var lookup = MethodHandles.lookup();
                TIMER = Class.forName("io.netty.util.HashedWheelTimer");
                TASK = Class.forName("io.netty.util.TimerTask");
                Class<?> timeout = Class.forName("io.netty.util.Timeout");
                var newTimeout = MethodType.methodType(timeout, TASK, long.class, TimeUnit.class);
                NEW_TIMEOUT = erased(lookup.findVirtual(TIMER, "newTimeout", newTimeout));
                CANCEL = erased(lookup.findVirtual(timeout, "cancel", MethodType.methodType(boolean.class)));
                var run = MethodType.methodType(void.class, timeout);
                var body = lookup.findStatic(Netty.class, "run", MethodType.methodType(void.class, Runnable.class, Object.class));
                var factory = MethodType.methodType(TASK, Runnable.class);
                ADAPT = erased(java.lang.invoke.LambdaMetafactory.metafactory(lookup, "run", factory, run, body, run).getTarget());
            } catch (Exception error) {
                throw new IllegalStateException("Netty is not on the class path");
            }
        }

        static MethodHandle erased(MethodHandle handle) {
            return handle.asType(handle.type().erase());
        }

        static void run(Runnable task, Object timeout) {
            task.run();
        }

        /** A wheel that spans the longest timeout, so that no tick walks past timers of later rounds. */
        final Object timer = TIMER.getConstructor(long.class, TimeUnit.class, int.class).newInstance(1, TimeUnit.MILLISECONDS, 1 << 16);
        final Object timeoutTask = (Object) ADAPT.invokeExact((Object) TIMEOUT);

        Netty() throws Throwable {}

        public Object schedule(Runnable task, long delayNanos) {
            try {
                Object adapted = task == TIMEOUT ? timeoutTask : (Object) ADAPT.invokeExact((Object) task);
                return (Object) NEW_TIMEOUT.invokeExact(timer, adapted, delayNanos, (Object) TimeUnit.NANOSECONDS);
            } catch (Throwable error) {
                throw new AssertionError(error);
            }
        }

        public boolean cancel(Object timeout) {
            try {
                return (boolean) CANCEL.invokeExact(timeout);
            } catch (Throwable error) {
                throw new AssertionError(error);
            }
        }

        public long pending() throws Throwable {
            return (long) TIMER.getMethod("pendingTimeouts").invoke(timer);
        }
    }

    /** Shared by all timeouts, which spares the JVM the closure that the Rust contenders allocate. */
    static final Runnable TIMEOUT = () -> {};

    static Peer peer;

    static void check(boolean condition, String otherwise) {
        if (!condition) {
            System.err.println(otherwise);
            Runtime.getRuntime().halt(1);
        }
    }

    static long cpuNanos() {
        var system = (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        return system.getProcessCpuTime();
    }

    /** Waits until the peer's count has stopped moving at no more than {@code live}. */
    static void settle(long live) throws Throwable {
        for (long last = -1, now; (now = peer.pending()) != last || now > live; last = now) {
            Thread.sleep(2);
        }
    }

    static Object timeout(SplittableRandom random) {
        return peer.schedule(TIMEOUT, random.nextLong(10 * SECOND, 60 * SECOND));
    }

    /** After the measurement. With ten million timers, some may have fired by now. */
    static void cancelAll(Object[] timers) {
        for (Object timer : timers) {
            peer.cancel(timer);
        }
    }

    static void inThreads(int count, java.util.function.IntConsumer work) throws InterruptedException {
        Thread[] threads = new Thread[count];
        Arrays.setAll(threads, index -> new Thread(() -> work.accept(index)));
        for (Thread thread : threads) thread.start();
        for (Thread thread : threads) thread.join();
    }

    /** Prints wall and CPU nanoseconds per pair. */
    static void churn(int live, int producers, int pairs) throws Throwable {
        int each = pairs / producers;
        double[] result = null;
        for (int round = 0; round < 2; round++) {
            Object[][] timers = new Object[producers][live / producers];
            inThreads(producers, index -> {
                var random = new SplittableRandom(index);
                Arrays.setAll(timers[index], slot -> timeout(random));
            });
            settle(live);
            long wall = System.nanoTime(), cpu = cpuNanos();
            inThreads(producers, index -> {
                var random = new SplittableRandom(producers + index);
                Object[] own = timers[index];
                for (int pair = 0, slot = 0; pair < each; pair++) {
                    check(peer.cancel(own[slot]), "a timeout fired");
                    own[slot] = timeout(random);
                    slot = slot + 1 == own.length ? 0 : slot + 1;
                }
            });
            settle(live);
            result = new double[] {(System.nanoTime() - wall) / (double) pairs, (cpuNanos() - cpu) / (double) pairs};
            for (Object[] own : timers) cancelAll(own);
            settle(0);
        }
        print(result);
    }

    /** These peers have no reset, so it is a cancel and a schedule. */
    static void resets(int live, int count) throws Throwable {
        double[] result = null;
        for (int round = 0; round < 2; round++) {
            var random = new SplittableRandom(1);
            Object[] timers = new Object[live];
            Arrays.setAll(timers, slot -> peer.schedule(TIMEOUT, 30 * SECOND));
            settle(live);
            long wall = System.nanoTime(), cpu = cpuNanos();
            for (int reset = 0; reset < count; reset++) {
                int slot = random.nextInt(live);
                check(peer.cancel(timers[slot]), "a timeout fired");
                timers[slot] = peer.schedule(TIMEOUT, 30 * SECOND);
            }
            settle(live);
            result = new double[] {(System.nanoTime() - wall) / (double) count, (cpuNanos() - cpu) / (double) count};
            cancelAll(timers);
            settle(0);
        }
        print(result);
    }

    /** Prints the milliseconds from the first deadline to the last run, and those of CPU. */
    static void burst(int count, long spread) throws Throwable {
        double[] result = null;
        for (int round = 0; round < 2; round++) {
            var random = new SplittableRandom(1);
            var left = new AtomicLong(count);
            var done = new CountDownLatch(1);
            Runnable task = () -> {
                if (left.decrementAndGet() == 0) done.countDown();
            };
            long first = System.nanoTime() + 100 * MILLI + 700L * count;
            for (int timer = 0; timer < count; timer++) {
                peer.schedule(task, first + random.nextLong(spread + 1) - System.nanoTime());
            }
            long cpu = cpuNanos();
            done.await();
            result = new double[] {(System.nanoTime() - first) / 1e6, (cpuNanos() - cpu) / 1e6};
        }
        print(result);
    }

    /** Prints live heap bytes per timer, the reference to it included. */
    static void bytes(int live) throws Throwable {
        var random = new SplittableRandom(1);
        peer.cancel(timeout(random));
        long before = liveHeap();
        Object[] timers = new Object[live];
        Arrays.setAll(timers, slot -> timeout(random));
        settle(live);
        Thread.sleep(200);
        print((liveHeap() - before) / (double) live);
        cancelAll(timers);
    }

    /** As the collector left it. The present usage would count whole allocation buffers. */
    static long liveHeap() {
        System.gc();
        var pools = ManagementFactory.getMemoryPoolMXBeans().stream().map(pool -> pool.getCollectionUsage());
        return pools.filter(usage -> usage != null).mapToLong(usage -> usage.getUsed()).sum();
    }

    /** Prints the CPU in percent of a core, and then each timer's lateness in nanoseconds. */
    static void lateness(int rate, int millis) throws Throwable {
        openLoop(100_000, 1_000);
        Thread.sleep(300); // Lets the JIT finish.
        print(openLoop(rate, millis));
    }

    static double[] openLoop(int rate, int millis) throws Throwable {
        var random = new SplittableRandom(1);
        int batch = rate / 1_000;
        double[] result = new double[1 + batch * millis];
        var done = new CountDownLatch(batch * millis);
        long start = System.nanoTime(), cpu = cpuNanos();
        for (int number = 0, next = 1; number < millis; number++) {
            LockSupport.parkNanos(start + number * MILLI - System.nanoTime());
            for (int timer = 0; timer < batch; timer++) {
                int id = next++;
                long delay = random.nextLong(MILLI, 50 * MILLI), deadline = System.nanoTime() + delay;
                peer.schedule(() -> {
                    result[id] = System.nanoTime() - deadline;
                    done.countDown();
                }, delay);
            }
        }
        done.await();
        result[0] = 100.0 * (cpuNanos() - cpu) / (System.nanoTime() - start);
        return result;
    }

    static void print(double... numbers) {
        var text = new StringBuilder();
        for (double number : numbers) text.append(number).append('\n');
        System.out.print(text);
    }

    static String version(String name) {
        String jdk = "JDK " + System.getProperty("java.version");
        if (!name.equals("Netty")) return jdk;
        return "Netty " + Netty.TIMER.getPackage().getImplementationVersion() + " on " + jdk;
    }

    public static void main(String[] arguments) throws Throwable {
        try {
            peer = switch (arguments[0]) {
                case "Executor" -> new Executor();
                case "ForkJoin" -> new ForkJoin();
                case "Netty" -> new Netty();
                default -> throw new IllegalArgumentException("no peer " + arguments[0]);
            };
        } catch (RuntimeException | ExceptionInInitializerError error) {
            check(false, (error.getCause() == null ? error : error.getCause()).getMessage());
        }
        int[] size = Arrays.stream(arguments).skip(2).mapToInt(Integer::parseInt).toArray();
        switch (arguments[1]) {
            case "version" -> System.out.println(version(arguments[0]));
            case "pairs" -> churn(size[0], size[1], size[2]);
            case "resets" -> resets(size[0], size[1]);
            case "burst" -> burst(size[0], size[1] * MILLI);
            case "bytes" -> bytes(size[0]);
            case "lateness" -> lateness(size[0], size[1]);
            default -> check(false, "no workload " + arguments[1]);
        }
        Runtime.getRuntime().halt(0); // The peers' threads are not daemons.
    }
}
