// DPDK's skip lists, without huge pages. Each thread has a list of its own, behind a spinlock, and must poll
// it: there is no descriptor.

#include "workloads.hpp"

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_lcore.h>
#include <rte_timer.h>
#include <sched.h>

struct Dpdk {
    struct Timer : Timed {
        rte_timer timer;
    };

    double cycles_per_ns;

    explicit Dpdk(Mode mode) {
        CHECK(mode != Mode::precise);
        // DPDK pins this thread, and the threads that it starts would all share its core.
        cpu_set_t cores;
        CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0);
        std::string words[] = {"dpdk", "--no-huge", "--no-pci", "--no-shconf", "--no-telemetry", "--log-level=3"};
        std::vector<char *> arguments;
        for (auto &word : words) arguments.push_back(word.data());
        CHECK(rte_eal_init(arguments.size(), arguments.data()) >= 0 && rte_timer_subsystem_init() == 0);
        CHECK(sched_setaffinity(0, sizeof cores, &cores) == 0);
        cycles_per_ns = rte_get_timer_hz() / 1e9;
    }

    void init(Timer &timer) { rte_timer_init(&timer.timer); }
    void enter_thread() { CHECK(rte_thread_register() == 0); }

    void set(Timer &timer, std::uint64_t delay) {
        auto run = [](rte_timer *, void *timer) { fired(*static_cast<Timer *>(timer)); };
        CHECK(rte_timer_reset(&timer.timer, delay * cycles_per_ns, SINGLE, rte_lcore_id(), run, &timer) == 0);
    }

    bool cancel(Timer &timer) { return rte_timer_stop(&timer.timer) == 0 && !timer.has_fired; }
    void poll() { rte_timer_manage(); }
    void wait() { poll(); }
};

int main(int argc, char **argv) { return run<Dpdk>(argc, argv); }
