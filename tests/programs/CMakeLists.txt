# Tiny programs, one a hazard, for the tests of the recorder. The target `programs` builds them all.
add_custom_target(programs ALL)
add_compile_options(-g -O0)
add_compile_definitions("$<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>")
link_libraries(cuda::headers Threads::Threads ${CMAKE_DL_LIBS})
# The run path must win over LD_LIBRARY_PATH, where a real driver or NVRTC could hide a stand-in.
add_link_options(-Wl,--disable-new-dtags)

# program(name source [libraries and link flags ...])
function(program name source)
  add_executable(program_${name} ${source})
  set_target_properties(program_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(program_${name} PRIVATE ${ARGN})
  add_dependencies(programs program_${name})
endfunction()

# library(name source [libraries and link flags ...])
function(library name source)
  add_library(program_${name} SHARED ${source})
  set_target_properties(program_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(program_${name} PRIVATE ${ARGN})
  add_dependencies(programs program_${name})
endfunction()

foreach(name abi_versions asks_often bad_pointers busy closes_descriptors crowd deep_bind dies errno_kept fork_handlers
    forks forks_while_busy hangs leaks marks parameters routes small_stack spins starts_child threads)
  program(${name} ${name}.c cuda::driver)
endforeach()
foreach(name look_ups loads_plugins)
  program(${name} ${name}.c)
endforeach()

library(plugin plugin.c cuda::driver)
library(shim shim.c)
library(faulty_disk faulty_disk.c)
library(late late_library.c cuda::driver)
program(late_destructor late_destructor.c program_late cuda::driver)
library(native_worker native_worker.c cuda::driver)
program(unknown_python unknown_python.c cuda::driver -rdynamic)

program(sanitized leaks.c cuda::driver -fsanitize=address)
target_compile_options(program_sanitized PRIVATE -fsanitize=address)
program(no_debug leaks.c cuda::driver)
target_compile_options(program_no_debug PRIVATE -g0)

# Without lines, a stack is shown as offsets, which is what backtrace() gives.
program(stacks stacks.c cuda::driver)
library(relay_small relay.c)
library(relay_large relay.c)
target_compile_definitions(program_relay_large PRIVATE FRAME_BYTES=104)
foreach(name stacks relay_small relay_large)
  target_compile_options(program_${name} PRIVATE -g0 -O2 -fno-optimize-sibling-calls)
endforeach()

# A driver that shows what it is given, and has a function that no toolkit knows.
library(stand_in stand_in_driver.c -Wl,-Bsymbolic)
set_target_properties(program_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY stand_in)
program(arguments arguments.c program_stand_in)
program(signal_exit signal_exit.c program_stand_in)
target_compile_definitions(program_arguments PRIVATE CUDA_ENABLE_DEPRECATED)
program(throws throws.cpp program_stand_in)
program(future future.c program_stand_in)
program(future_linked future.c program_stand_in)
target_compile_definitions(program_future_linked PRIVATE LINKED)

library(quiet quiet_driver.c -Wl,-Bsymbolic-functions)
set_target_properties(program_quiet PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY quiet)
program(getters getters.c program_quiet)
program(interrupted interrupted.c program_quiet -Wl,-z,now)
program(outgrows outgrows.c program_quiet -rdynamic)
program(moves_driver moves_driver.c)

foreach(major 12 13)
  library(nvrtc${major} stand_in_nvrtc.c -Wl,--default-symver)
  target_compile_definitions(program_nvrtc${major} PRIVATE MAJOR=${major})
  set_target_properties(program_nvrtc${major} PROPERTIES
    OUTPUT_NAME nvrtc SOVERSION ${major} LIBRARY_OUTPUT_DIRECTORY nvrtc${major})
  library(uses_nvrtc${major} uses_nvrtc.c program_nvrtc${major})
endforeach()
