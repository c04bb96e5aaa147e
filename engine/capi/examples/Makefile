# Builds the examples against an installed shardwheel, which pkg-config must know.
# `libuv` needs libuv, and `asio` the standalone asio.

CFLAGS ?= -O2 -Wall -Wextra
CXXFLAGS ?= -O2 -Wall -Wextra
CPPFLAGS += $(shell pkg-config --cflags shardwheel)
LDLIBS += $(shell pkg-config --libs shardwheel) -Wl,-rpath,"$(shell pkg-config --variable=libdir shardwheel)"

all: echo libuv asio

libuv: LDLIBS += $(shell pkg-config --libs libuv)
asio: override CXXFLAGS += -std=c++17 -pthread
