# One program for each contender, in $(OUT). pkg-config must know shardwheel.

OUT ?= ../../target/c-peers
CXXFLAGS ?= -O2 -g -Wall -Wextra
CONTENDERS := shardwheel libevent libuv asio dpdk

$(OUT)/shardwheel: PACKAGES := shardwheel
$(OUT)/shardwheel: RPATH = -Wl,-rpath,"$(shell pkg-config --variable=libdir shardwheel)"
$(OUT)/libevent: PACKAGES := libevent_pthreads libevent
$(OUT)/libuv: PACKAGES := libuv
$(OUT)/dpdk: PACKAGES := libdpdk

all: $(CONTENDERS:%=$(OUT)/%)

$(OUT)/%: %.cpp workloads.hpp
	mkdir -p $(OUT)
	$(CXX) -std=c++17 -pthread $(CXXFLAGS) $< -o $@ $(RPATH) \
		$(if $(PACKAGES),$(shell pkg-config --cflags --libs $(PACKAGES)))
