# Builds the echo server against each of the installed libraries.
cmake_minimum_required(VERSION 3.14)
project(shardwheel_examples C)

find_package(shardwheel 0.4 REQUIRED)

add_executable(echo echo.c)
target_link_libraries(echo shardwheel::shardwheel)

add_executable(echo_static echo.c)
target_link_libraries(echo_static shardwheel::static)
