// asio's heap, behind a timerfd. It has locks only for several threads. A cancel queues the timer's handler,
// which the loop then calls.

#include "workloads.hpp"

#include <asio.hpp>
#include <optional>

struct Asio {
    struct Timer : Timed {
        std::optional<asio::steady_timer> timer;
    };

    asio::io_context context;
    asio::executor_work_guard<asio::io_context::executor_type> keeps_running{context.get_executor()};

    explicit Asio(Mode mode)
        : context(mode == Mode::threads ? ASIO_CONCURRENCY_HINT_SAFE : ASIO_CONCURRENCY_HINT_UNSAFE) {}

    void init(Timer &timer) { timer.timer.emplace(context); }
    void enter_thread() {}

    void set(Timer &timer, std::uint64_t delay) {
        timer.timer->expires_after(std::chrono::nanoseconds(delay));
        timer.timer->async_wait([&timer](asio::error_code error) {
            if (!error) fired(timer);
        });
    }

    bool cancel(Timer &timer) { return timer.timer->cancel() == 1; }
    void poll() { context.poll(); }
    void wait() { context.run_one(); }
};

int main(int argc, char **argv) { return run<Asio>(argc, argv); }
