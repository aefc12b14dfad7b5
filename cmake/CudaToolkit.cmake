# Finds the CUDA Toolkit in NVIDIA's, Debian's or conda-forge's layout, and defines:
#   cuda::headers   cuda::driver (the link stub)   cuda::nvrtc   cuvet_nvcc()
# FindCUDAToolkit is not used: it puts the stub's folder on the run path, where it would hide the real driver.

set(CUVET_CUDA_ROOT "" CACHE PATH "The CUDA Toolkit to build against")
find_program(CUVET_NVCC nvcc HINTS ${CUVET_CUDA_ROOT} ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NOT CUVET_NVCC)
  message(FATAL_ERROR "No CUDA Toolkit found. Run ./dev build, or set -DCUVET_CUDA_ROOT=DIR.")
endif()
get_filename_component(nvcc_folder ${CUVET_NVCC} DIRECTORY)
get_filename_component(cuda_root ${nvcc_folder} DIRECTORY)
set(cuda_roots ${cuda_root}/targets/x86_64-linux ${cuda_root} ${cuda_root}/extras/CUPTI)

find_path(CUVET_CUDA_INCLUDE cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include REQUIRED)
file(STRINGS ${CUVET_CUDA_INCLUDE}/cuda.h version_line REGEX "^#define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" cuda_version "${version_line}")
if(cuda_version LESS 12040)
  message(FATAL_ERROR "${CUVET_CUDA_INCLUDE}/cuda.h is older than CUDA 12.4. Build against a newer toolkit, which "
                      "./dev build gets by itself; the result also traces programs that were made with this one.")
endif()
find_path(CUVET_CUPTI_INCLUDE cupti.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_library(CUVET_CUDA_STUB cuda HINTS ${cuda_roots} PATH_SUFFIXES lib64/stubs lib/stubs REQUIRED)
find_library(CUVET_NVRTC nvrtc HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib REQUIRED)
find_library(CUVET_CUPTI cupti HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib)
get_filename_component(CUVET_CUDA_LIB_DIR ${CUVET_NVRTC} DIRECTORY)

add_library(cuda::headers INTERFACE IMPORTED)
target_include_directories(cuda::headers INTERFACE ${CUVET_CUDA_INCLUDE})

# The stub is linked with -L and -l. Given its full path, CMake would add its folder to the run path.
add_library(cuda::driver INTERFACE IMPORTED)
get_filename_component(CUVET_CUDA_STUB_DIR ${CUVET_CUDA_STUB} DIRECTORY)
target_link_libraries(cuda::driver INTERFACE cuda::headers -lcuda)
target_link_options(cuda::driver INTERFACE "-L${CUVET_CUDA_STUB_DIR}")

add_library(cuda::nvrtc INTERFACE IMPORTED)
target_link_libraries(cuda::nvrtc INTERFACE cuda::headers ${CUVET_NVRTC})

# cuvet_nvcc(OUTPUT file SOURCE file [FLAGS ...] [DEPENDS ...]) runs nvcc once; a target must depend on OUTPUT.
function(cuvet_nvcc)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "OUTPUT;SOURCE;ARCHITECTURE" "FLAGS;DEPENDS")
  if(NOT arg_ARCHITECTURE)
    set(arg_ARCHITECTURE 75)
  endif()
  get_filename_component(source ${arg_SOURCE} ABSOLUTE)
  get_filename_component(folder ${arg_OUTPUT} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${arg_OUTPUT}
    COMMAND ${CUVET_NVCC} -ccbin ${CMAKE_CXX_COMPILER} -std=c++17 -arch=sm_${arg_ARCHITECTURE} -I${PROJECT_SOURCE_DIR}
            -L${CUVET_CUDA_LIB_DIR} -L${CUVET_CUDA_STUB_DIR} -o ${arg_OUTPUT} ${source} ${arg_FLAGS}
    DEPENDS ${source} ${arg_DEPENDS}
    VERBATIM)
endfunction()
