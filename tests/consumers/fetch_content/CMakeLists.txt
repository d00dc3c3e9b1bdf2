cmake_minimum_required(VERSION 3.18)
project(consumer CXX)
add_compile_options(-fno-exceptions -fno-rtti -Wall -Wextra -Wconversion -Wshadow -Werror)

include(FetchContent)
FetchContent_Declare(cuprobe GIT_REPOSITORY ${CUPROBE_URL} GIT_TAG main SOURCE_SUBDIR cmake)
FetchContent_MakeAvailable(cuprobe)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE cuprobe::cuprobe)
