// The processor-specific code of libcuvet.so; x86_64.h is its interface.
// Every hooked function is a stub that loads its number and jumps to one trampoline, which saves the caller's
// registers as a Frame and calls cuvet_dispatch.

#define FRAME_BYTES 160
#define THUNK_COUNT 16384
#define FIRST_THUNK 4096

// Beside the other code that every call runs, so that all of it takes few pages.
.section .text.hot, "ax", @progbits

.macro LOAD_ARGUMENTS frame
  mov 0(\frame), %rdi
  mov 8(\frame), %rsi
  mov 16(\frame), %rdx
  mov 24(\frame), %rcx
  mov 32(\frame), %r8
  mov 40(\frame), %r9
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movq 48 + 8 * \n(\frame), %xmm\n
  .endr
  mov 112(\frame), %rax
.endm

// Calls handler(r11d, frame). It returns a result in rax, or in rdx a function to jump to with the original arguments.
// A handler that `needs_room` is reached through cuvet_with_little_room unless the stack is known to be large enough.
.macro TRAMPOLINE name, handler, needs_room=0
  .p2align 4
  .type \name, @function
\name:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  sub $FRAME_BYTES, %rsp
  mov %rdi, 0(%rsp)
  mov %rsi, 8(%rsp)
  mov %rdx, 16(%rsp)
  mov %rcx, 24(%rsp)
  mov %r8, 32(%rsp)
  mov %r9, 40(%rsp)
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movq %xmm\n, 48 + 8 * \n(%rsp)
  .endr
  mov %rax, 112(%rsp)
  mov %rbx, 120(%rsp)
  mov %r12, 128(%rsp)
  mov %r13, 136(%rsp)
  mov %r14, 144(%rsp)
  mov %r15, 152(%rsp)
  mov %r11d, %edi
  mov %rsp, %rsi
  // Hand-written and generated callers do not always keep the stack aligned.
  and $-16, %rsp
  .if \needs_room
    mov cuvet_roomy_stack@gottpoff(%rip), %r10
    cmp %fs:(%r10), %rsp
    jb 2f
    cmp %fs:8(%r10), %rsp
    jae 2f
  .endif
  call \handler
3:
  test %rdx, %rdx
  jnz 1f
  .cfi_remember_state
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_restore_state
  .if \needs_room
2:
    lea \handler(%rip), %rdx
    call cuvet_with_little_room
    jmp 3b
  .endif
1:
  mov %rdx, %r11
  lea -FRAME_BYTES(%rbp), %r10
  LOAD_ARGUMENTS %r10
  leave
  .cfi_def_cfa %rsp, 8
  jmp *%r11
  .cfi_endproc
  .size \name, . - \name
.endm

TRAMPOLINE cuvet_trampoline, cuvet_dispatch, 1

.globl cuvet_record_getter
.hidden cuvet_record_getter
TRAMPOLINE cuvet_record_getter, cuvet_after_getter, 1

.globl cuvet_enter_piece
.hidden cuvet_enter_piece
TRAMPOLINE cuvet_enter_piece, cuvet_write_piece, 1

  .p2align 4
export_trampoline:
  .cfi_startproc
  lea cuvet_shortcuts(%rip), %r10
  mov (%r10, %r11, 8), %r10
  test %r10, %r10
  jz cuvet_trampoline
  jmp *%r10
  .cfi_endproc

// The loader takes its search scope from the return address, so these must be able to end in a jump.
.globl dlsym, dlopen, dlmopen
TRAMPOLINE dlsym, cuvet_dlsym
TRAMPOLINE dlopen, cuvet_dlopen
TRAMPOLINE dlmopen, cuvet_dlmopen
// ThreadSanitizer calls dlvsym while it starts, when code that is built with it cannot run yet.
#ifndef CUVET_THREAD_SANITIZER
.globl dlvsym
TRAMPOLINE dlvsym, cuvet_dlvsym
#endif

// If this function exists, the start-up code of every program and shared library calls it, after the object's imports
// have been bound and before its constructors run. It is meant for gprof, whose own definition takes precedence.
// Some objects start before this library and before any sanitizer's runtime, and for those it runs no compiled code.
  .globl __gmon_start__
  .type __gmon_start__, @function
__gmon_start__:
  .cfi_startproc
  endbr64
  mov (%rsp), %rdi
  cmpb $0, cuvet_hooks_imports(%rip)
  jne cuvet_object_starts
  ret
  .cfi_endproc
  .size __gmon_start__, . - __gmon_start__

// cuvet_invoke(function, frame, stack_words)
  .p2align 4
  .globl cuvet_invoke
  .hidden cuvet_invoke
  .type cuvet_invoke, @function
cuvet_invoke:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdi, %r11
  mov %rsi, %r10
  test %rdx, %rdx
  jz 3f
  test $1, %dl
  jz 2f
  push $0
2:
  push FRAME_BYTES + 8(%r10, %rdx, 8)
  dec %rdx
  jnz 2b
3:
  LOAD_ARGUMENTS %r10
  call *%r11
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size cuvet_invoke, . - cuvet_invoke

// cuvet_call_on_stack(argument, function, top). Unwinders find the way back through rbp.
  .p2align 4
  .globl cuvet_call_on_stack
  .hidden cuvet_call_on_stack
  .type cuvet_call_on_stack, @function
cuvet_call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  and $-16, %rdx
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size cuvet_call_on_stack, . - cuvet_call_on_stack

.macro STUB number, trampoline
  endbr64
  mov $\number, %r11d
  jmp \trampoline
  .p2align 4
.endm

.macro EXPORT number, name
  .if \number >= FIRST_THUNK
    .error "more exports than FIRST_THUNK"
  .endif
  .globl \name
  .type \name, @function
\name:
  STUB \number, export_trampoline
  .size \name, 16
.endm

.macro VERSIONED_EXPORT number, name
  EXPORT \number, cuvet_export_\number
  .symver cuvet_export_\number, \name, remove
.endm

.text
  .p2align 4
  .globl cuvet_exports, cuvet_thunks
  .hidden cuvet_exports, cuvet_thunks
  .cfi_startproc
cuvet_exports:
#include "exports.inc"

// Handed out by dlsym and cuGetProcAddress, each bound to one real function at run time.
cuvet_thunks:
  .set thunk, FIRST_THUNK
  .rept THUNK_COUNT
    STUB thunk, cuvet_trampoline
    .set thunk, thunk + 1
  .endr
  .cfi_endproc

.bss
  .p2align 6
  .globl cuvet_shortcuts
  .hidden cuvet_shortcuts
cuvet_shortcuts:
  .zero 8 * FIRST_THUNK
  .globl cuvet_hooks_imports
  .hidden cuvet_hooks_imports
cuvet_hooks_imports:
  .zero 1

.section .note.GNU-stack, "", @progbits
