// Repeats a getter whose answer changes and which sometimes fails, and prints each answer.
// The argument says from where it is called, or where the answer goes; "in-turns" only asks.
#include <dlfcn.h>
#include <ucontext.h>

#include "tests/programs/quiet_driver.h"

typedef CUresult Getter(int*, CUdevice_attribute, CUdevice);

static Getter* getter = cuDeviceGetAttribute;
static int* elsewhere;

// Calls the function with the stack 8 bytes off, and with rubbish above the 32-bit arguments.
Getter call_misaligned;
__asm__(
    ".pushsection .text; call_misaligned: .cfi_startproc; bts $40, %rsi; bts $50, %rdx;"
    "call cuDeviceGetAttribute@PLT; ret; .cfi_endproc; .popsection");

// More answers than there are slots, and more calls than fit in the first chunks.
static void ask(void) {
  for (int turn = 0; turn < 20000; ++turn) {
    int own = 0;
    int* value = elsewhere != NULL ? elsewhere : &own;
    const int device = turn / 500 % 2;
    quiet_value = turn / 7 % 300 - 5;
    quiet_result = turn % 997 == 996 ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
    const CUresult result = getter(value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device);
    result == CUDA_SUCCESS ? printf("%d %d\n", device, *value) : printf("%d failed\n", device);
  }
}

// So many questions that some are all but sure to meet in a slot.
static void ask_in_turns(void) {
  for (int turn = 0; turn < 100000; ++turn) {
    for (int question = 0, value; question < 24; ++question)
      CHECK(getter(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, question * question * question));
  }
}

static void ask_on(void* stack, size_t size) {
  ucontext_t caller, coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, ask, 0);
  swapcontext(&caller, &coroutine);
}

int main(int count, char** words) {
  REQUIRE(count == 2);
  static int global;
  static char other_stack[1 << 18];
  char inner_stack[1 << 18];
  if (is(words[1], "global")) elsewhere = &global;
  if (is(words[1], "misaligned")) getter = call_misaligned;
  if (is(words[1], "dlsym")) getter = (Getter*)dlsym(RTLD_DEFAULT, "cuDeviceGetAttribute");
  if (is(words[1], "other-stack")) return ask_on(other_stack, sizeof other_stack), 0;
  if (is(words[1], "inner-stack")) return ask_on(inner_stack, sizeof inner_stack), 0;
  is(words[1], "in-turns") ? ask_in_turns() : ask();
}
