#include "profile/fork.h"

#include "common/kernel.h"
#include "profile/continuous.h"
#include "profile/session.h"
#include "profile/stored.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

extern const char __libc_single_threaded __attribute__((weak, visibility("default")));

static bool is_watching;

/*
 * glibc holds no lock while it calls a prepare handler, so another thread may unload a library just
 * as its handler is entered. A library's handler is therefore a gate in memory that outlives it.
 * The gate counts the threads inside, and calls the real handler for as long as there is one.
 */
struct gate {
    long threads_inside;
    void (*handler)(void);
};

static struct gate *gate;

/* The gate's code, to be copied. The address of its struct gate goes into the last 8 bytes. */
__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "gate_code:\n"
#ifdef __aarch64__
        "    stp x19, x30, [sp, -16]!\n"
        "    ldr x19, 4f\n"
        "1:  ldaxr x0, [x19]\n"
        "    add x0, x0, 1\n"
        "    stlxr w1, x0, [x19]\n"
        "    cbnz w1, 1b\n"
        "    dmb ish\n"
        "    ldr x0, [x19, 8]\n"
        "    cbz x0, 2f\n"
        "    blr x0\n"
        "2:  ldaxr x0, [x19]\n"
        "    sub x0, x0, 1\n"
        "    stlxr w1, x0, [x19]\n"
        "    cbnz w1, 2b\n"
        "    ldp x19, x30, [sp], 16\n"
        "    ret\n"
#else
        "    endbr64\n"
        "    push %rbx\n"
        "    mov 4f(%rip), %rbx\n"
        "    lock incq (%rbx)\n"
        "    mov 8(%rbx), %rax\n"
        "    test %rax, %rax\n"
        "    jz 2f\n"
        "    call *%rax\n"
        "2:  lock decq (%rbx)\n"
        "    pop %rbx\n"
        "    ret\n"
#endif
        ".balign 8\n"
        "4:  .quad 0\n"
        "gate_code_end:\n"
        ".popsection\n");

extern const char gate_code[] __attribute__((visibility("hidden")));
extern const char gate_code_end[] __attribute__((visibility("hidden")));

typedef void fork_handler(void);

/* One page of code, and one of data. Where no code may be made, the handler has to do without. */
static fork_handler *behind_gate(fork_handler *handler)
{
    const size_t page = pmrt_page_size(), size = (uintptr_t)gate_code_end - (uintptr_t)gate_code;
    char *pages = pmrt_allocate(2 * page);
    if (!pages)
        return handler;
    struct gate *data = (struct gate *)(pages + page);
    data->handler = handler;
    memcpy(pages, gate_code, size);
    store_u64(pages + size - 8, (uintptr_t)data);
    if (pmrt_syscall(SYS_mprotect, pages, page, PROT_READ | PROT_EXEC) != 0) {
        pmrt_release(pages, 2 * page);
        return handler;
    }
    gate = data;
    return (fork_handler *)pages;
}

void pmrt_watch_forks(void)
{
    if (is_watching)
        return;
    is_watching = true;
    pthread_atfork(pmrt_is_main_program() ? pmrt_before_fork : behind_gate(pmrt_before_fork), NULL,
                   pmrt_in_forked_child);
}

/* By now libc has forgotten the library's handlers, but another thread may be on its way in. */
void pmrt_unwatch_forks(void)
{
    is_watching = false;
    if (!gate)
        return;
    __atomic_store_n(&gate->handler, NULL, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&gate->threads_inside, __ATOMIC_SEQ_CST) > 0)
        pmrt_syscall(SYS_sched_yield);
    if (&__libc_single_threaded && __libc_single_threaded)
        pmrt_release((char *)gate - pmrt_page_size(), 2 * pmrt_page_size());
    gate = NULL;
}

void pmrt_before_fork(void)
{
    if (!is_watching)
        return;
    const struct session session = pmrt_session_begin();
    if (pmrt_is_mapped())
        pmrt_mapped_before_fork(&session.module);
    else
        pmrt_stored_before_fork(&session.module);
    pmrt_session_end(&session);
}

void pmrt_in_forked_child(void)
{
    if (gate)
        gate->threads_inside = 0;
    if (!is_watching)
        return;
    const struct session session = pmrt_session_begin();
    if (pmrt_is_mapped())
        pmrt_mapped_in_child(session.destination, &session.module);
    else
        pmrt_stored_in_child(&session.module);
    pmrt_session_end(&session);
}
