cmake_minimum_required(VERSION 3.20)
project(lsirm_example LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_subdirectory(../.. lsirm)

add_executable(fit_map fit_map.cpp)
target_link_libraries(fit_map PRIVATE lsirm::core)
