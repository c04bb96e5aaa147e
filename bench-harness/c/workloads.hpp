// The workloads, for any contender. Each prints its figures on one line.
//
// A contender has:
//
//     Contender(Mode)
//     struct Timer                        what a user would keep in a connection
//     void init(Timer &)                  once for each, outside the measurement
//     void enter_thread()                 on each thread that sets timers
//     void set(Timer &, delay_ns)         at a deadline that is at least that far from now
//     bool cancel(Timer &)                false if it has fired
//     void poll()                         one round of its loop, without sleeping
//     void wait()                         one round of its loop, which sleeps until a timer is due
//
// It calls `fired(timer)` for each timer that is due.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <string>
#include <thread>
#include <time.h>
#include <vector>

#define CHECK(condition) \
    ((condition) ? void() : (std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), std::exit(1)))

// What a contender is set up for. Each takes no more locks and no finer clock than that needs.
enum class Mode { one_thread, threads, precise };

constexpr std::uint64_t millisecond = 1'000'000, second = 1'000 * millisecond;

inline std::uint64_t read_clock(clockid_t clock = CLOCK_MONOTONIC) {
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * second + time.tv_nsec;
}

// A linear congruential generator, because those of <random> cost a good part of a timer.
struct Random {
    std::uint64_t state;

    std::uint64_t between(std::uint64_t least, std::uint64_t most) {
        state = state * 6364136223846793005 + 1442695040888963407;
        return least + static_cast<std::uint64_t>(static_cast<__uint128_t>(state) * (most - least) >> 64);
    }
};

// The base of each contender's timer.
struct Timed {
    std::uint64_t deadline = 0;
    bool has_fired = false;
};

inline std::vector<double> lateness_us;

inline void fired(Timed &timer) {
    CHECK(timer.deadline != 0 && !timer.has_fired);
    timer.has_fired = true;
    lateness_us.push_back(static_cast<std::int64_t>(read_clock() - timer.deadline) / 1e3);
}

// Each thread cancels one of its timers and sets it anew, for 10 to 60 s: the oldest, or else any. The first
// thread also runs the loop after every 256 pairs, so that work which is put off counts too.
//
// Prints the wall and CPU nanoseconds for a pair.
template <class Contender> void pairs(std::size_t live, std::size_t threads, bool takes_oldest) {
    constexpr std::size_t batch = 256;
    Contender contender(threads > 1 ? Mode::threads : Mode::one_thread);
    std::atomic<std::size_t> ready = 0, done = 0, stopped = 0;
    std::atomic<bool> stops = false, cleans_up = false;
    auto produce = [&](std::size_t index) {
        contender.enter_thread();
        Random random{index + 1};
        std::size_t count = live / threads, oldest = 0;
        std::vector<typename Contender::Timer> timers(count);
        for (auto &timer : timers) {
            contender.init(timer);
            contender.set(timer, random.between(10 * second, 60 * second));
        }
        for (ready++; !stops; done += batch) {
            for (std::size_t n = 0; n < batch; n++) {
                auto &timer = timers[takes_oldest ? oldest : random.between(0, count)];
                oldest = oldest + 1 == count ? 0 : oldest + 1;
                CHECK(contender.cancel(timer));
                contender.set(timer, random.between(10 * second, 60 * second));
            }
            if (index == 0) contender.poll();
        }
        for (stopped++; !cleans_up;) std::this_thread::sleep_for(std::chrono::milliseconds(1));
        for (auto &timer : timers) CHECK(contender.cancel(timer));
        // The process ends without freeing them, which each peer would want done in another way.
        for (stopped++;;) std::this_thread::sleep_for(std::chrono::seconds(1));
    };
    for (std::size_t index = 0; index < threads; index++) std::thread(produce, index).detach();
    auto wait_for = [](auto &counter, std::size_t count) {
        while (counter < count) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    };

    // Long enough for a million timers to be replaced, and for the work on those that are a second old.
    auto span = std::chrono::milliseconds(live > 10'000 ? 1'200 : 300);
    wait_for(ready, threads);
    std::this_thread::sleep_for(span);
    double wall = read_clock(), cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID), before = done;
    std::this_thread::sleep_for(span);
    wall = read_clock() - wall, cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    double count = done - before;
    stops = true;
    wait_for(stopped, threads);
    cleans_up = true;
    wait_for(stopped, 2 * threads);
    std::printf("%f %f\n", wall / count, cpu / count);
    std::fflush(stdout);
    std::_Exit(0);
}

// The loop's own thread keeps timers of 1 to 50 ms going, `rate` a second, and sleeps between them.
//
// Prints the median and the p99 of their lateness in microseconds, how many in a thousand were early, and the
// CPU time in percent of a core.
template <class Contender> void lateness(std::size_t rate, std::size_t milliseconds) {
    Contender contender(Mode::precise);
    contender.enter_thread();
    std::vector<typename Contender::Timer> timers(rate * milliseconds / 1'000);
    for (auto &timer : timers) contender.init(timer);
    lateness_us.reserve(timers.size());
    Random random{1};
    std::size_t next = 0;
    std::uint64_t start = read_clock(), cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    while (lateness_us.size() < timers.size()) {
        // All that the rate asks for by now, and at least one, or nothing would wake the loop.
        while (next < timers.size() && (next == lateness_us.size() || start + next * second / rate <= read_clock())) {
            std::uint64_t delay = random.between(millisecond, 50 * millisecond);
            timers[next].deadline = read_clock() + delay;
            contender.set(timers[next++], delay);
        }
        contender.wait();
    }
    double share = 100.0 * (read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu) / (read_clock() - start);
    // Early is as wrong as late.
    double early = std::count_if(lateness_us.begin(), lateness_us.end(), [](double us) { return us < 0; });
    for (double &us : lateness_us) us = std::abs(us);
    std::sort(lateness_us.begin(), lateness_us.end());
    std::size_t count = lateness_us.size();
    std::printf("%f %f %f %f\n", lateness_us[count / 2], lateness_us[count * 99 / 100], 1e3 * early / count, share);
    std::fflush(stdout);
    std::_Exit(0);
}

template <class Contender> int run(int argc, char **argv) {
    CHECK(argc == 4);
    std::string workload = argv[1];
    std::size_t first = std::stoul(argv[2]), second = std::stoul(argv[3]);
    if (workload == "lateness") lateness<Contender>(first, second);
    if (workload == "oldest" || workload == "random") pairs<Contender>(first, second, workload == "oldest");
    std::fprintf(stderr, "there is no workload %s\n", argv[1]);
    return 1;
}
