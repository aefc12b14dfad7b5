#include <dlfcn.h>

#include "tests/libraries/stand_ins/stand_in.h"

enum { kWorkAreaSize = 8192, kMostPlans = 64 };
static Handle plans[kMostPlans];
static int plan_count;

// Like cuFFT, it gets its kernel where no hook sees it: here through the C library's own dlsym.
static CUfunction unseen_kernel(void) {
  void* (*own_dlsym)(void*, const char*) = dlsym(dlopen("libc.so.6", RTLD_NOW), "dlsym");
  __typeof__(cuModuleGetFunction)* get = own_dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuModuleGetFunction");
  CUfunction kernel = NULL;
  CHECK(get(&kernel, stand_in_module(), "stand_in"));
  return kernel;
}

static int make_plan(int* plan) {
  REQUIRE((*plan = ++plan_count) < kMostPlans);
  CHECK(cuMemAlloc(&plans[*plan].own_memory, 1024));
  return (int)cuMemAlloc(&plans[*plan].work_area, kWorkAreaSize);
}

static int transform(int plan) { return launch_kernel(unseen_kernel(), plans[plan].stream, plans[plan].work_area); }

int cufftPlan1d(int* plan) { return make_plan(plan); }
int cufftPlan2d(int* plan) { return make_plan(plan); }
int cufftPlanMany(int* plan) { return make_plan(plan); }
int cufftGetSize(int plan, size_t* size) { return (void)plan, *size = kWorkAreaSize, 0; }
int cufftSetStream(int plan, CUstream stream) { return plans[plan].stream = stream, 0; }
int cufftXtSetCallback(void) { return 0; }
int cufftExecC2C(int plan) { return transform(plan); }
int cufftExecR2C(int plan) { return transform(plan); }
int cufftExecC2R(int plan) { return transform(plan); }
int cufftDestroy(int plan) { return (int)(cuMemFree(plans[plan].own_memory) | cuMemFree(plans[plan].work_area)); }
