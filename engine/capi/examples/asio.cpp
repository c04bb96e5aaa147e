// A driver in asio's loop, and a read with a deadline.

#include <shardwheel.hpp>

#include <asio.hpp>
#include <iostream>

using namespace std::chrono_literals;

// Takes the turns of a driver on an `io_context`.
class timers {
public:
    explicit timers(asio::io_context &context) : descriptor_(context, driver_.fd()) { wait(); }
    // The descriptor is the driver's to close.
    ~timers() { descriptor_.release(); }

    shardwheel::scheduler get_scheduler() const { return driver_.get_scheduler(); }

private:
    void wait() {
        descriptor_.async_wait(asio::posix::stream_descriptor::wait_read, [this](asio::error_code error) {
            if (error) return;
            // First, because asio would miss an edge that comes while nobody waits.
            wait();
            driver_.turn();
        });
    }

    shardwheel::driver driver_;
    asio::posix::stream_descriptor descriptor_;
};

int main() {
    asio::io_context context;
    timers timers(context);
    asio::local::stream_protocol::socket client(context), silent_server(context);
    asio::local::connect_pair(client, silent_server);

    shardwheel::scoped_timer deadline(timers.get_scheduler());
    deadline.schedule(5ms, [&] { client.cancel(); });
    char reply[64];
    client.async_read_some(asio::buffer(reply), [&](asio::error_code error, std::size_t) {
        deadline.cancel();
        std::cout << (error == asio::error::operation_aborted ? "the read has timed out\n" : "the read has ended\n");
        context.stop();
    });
    context.run();
}
