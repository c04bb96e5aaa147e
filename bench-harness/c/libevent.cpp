// libevent's heap. It has a lock only for several threads, and a coarse clock unless it must be precise.

#include "workloads.hpp"

#include <event2/event.h>
#include <event2/event_struct.h>
#include <event2/thread.h>

struct Libevent {
    struct Timer : Timed {
        struct event event;
    };

    event_base *base;

    explicit Libevent(Mode mode) {
        if (mode == Mode::threads) CHECK(evthread_use_pthreads() == 0);
        event_config *config = event_config_new();
        if (mode == Mode::precise) event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
        CHECK(base = event_base_new_with_config(config));
        event_config_free(config);
    }

    void init(Timer &timer) {
        auto run = [](evutil_socket_t, short, void *timer) { fired(*static_cast<Timer *>(timer)); };
        evtimer_assign(&timer.event, base, +run, &timer);
    }

    void enter_thread() {}

    void set(Timer &timer, std::uint64_t delay) {
        std::uint64_t micros = (delay + 999) / 1'000;
        timeval time{static_cast<time_t>(micros / 1'000'000), static_cast<suseconds_t>(micros % 1'000'000)};
        CHECK(evtimer_add(&timer.event, &time) == 0);
    }

    bool cancel(Timer &timer) { return evtimer_del(&timer.event) == 0 && !timer.has_fired; }
    void poll() { event_base_loop(base, EVLOOP_NONBLOCK); }
    void wait() { event_base_loop(base, EVLOOP_ONCE); }
};

int main(int argc, char **argv) { return run<Libevent>(argc, argv); }
