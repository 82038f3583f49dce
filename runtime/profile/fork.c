#include "profile/fork.h"

#include "common/kernel.h"
#include "profile/continuous.h"
#include "profile/session.h"
#include "profile/stored.h"

#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

extern const char __libc_single_threaded __attribute__((weak, visibility("default")));

static bool is_watching;

/*
 * glibc holds no lock while it calls a prepare handler, so another thread may unload a library just
 * as its handler is entered. A library's handler is therefore a gate in memory that outlives it.
 * The gate counts the threads inside, and calls the real handler for as long as there is one.
 *
 * The gates of all modules form a ring, along which a fork that runs no handlers can call them.
 */
struct gate {
    long threads_inside;
    void (*before_fork)(void); /* NULL once the module is gone */
    void (*in_child)(void);
    struct gate *next;
};

struct gate *pmrt_gate;

/*
 * A module exports nothing of ours, so the others find its gate through an ELF note. The note holds
 * the distance to the pointer. Its type must change whenever struct gate does.
 */
struct gate_note {
    Elf64_Nhdr head;
    char name[12];
    int32_t distance;
};

static const struct gate_note gate_note_start = {
    {sizeof "profmill", sizeof(int32_t), 1}, "profmill", 0};

__asm__(".pushsection .note.profmill, \"a\", %note\n"
        ".balign 4\n"
        ".long 9, 4, 1\n"
        ".ascii \"profmill\\0\\0\\0\\0\"\n"
        ".long pmrt_gate - .\n"
        ".popsection\n");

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

static void before_fork(void)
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

static void in_child(void)
{
    if (pmrt_gate)
        pmrt_gate->threads_inside = 0;
    if (!is_watching)
        return;
    const struct session session = pmrt_session_begin();
    if (pmrt_is_mapped())
        pmrt_mapped_in_child(session.destination, &session.module);
    else
        pmrt_stored_in_child(&session.module);
    pmrt_session_end(&session);
}

/* It tries every word, because gold makes note segments that cannot be walked. */
static int find_gate(struct dl_phdr_info *module, size_t size, void *result)
{
    (void)size;
    struct gate **const found = result;
    for (size_t i = 0; i < module->dlpi_phnum && !*found; i++) {
        const Elf64_Phdr *const segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_NOTE)
            continue;
        for (size_t at = 0; at + sizeof(struct gate_note) <= segment->p_memsz && !*found; at += 4) {
            const struct gate_note *const note =
                (const struct gate_note *)(module->dlpi_addr + segment->p_vaddr + at);
            if (memcmp(note, &gate_note_start, offsetof(struct gate_note, distance)) == 0)
                *found = *(struct gate **)((intptr_t)&note->distance + note->distance);
        }
    }
    return *found != NULL;
}

static void join_ring(struct gate *gate)
{
    *gate = (struct gate){.before_fork = before_fork, .in_child = in_child, .next = gate};
    struct gate *other = NULL;
    if (dl_iterate_phdr(find_gate, &other))
        do
            gate->next = other->next;
        while (!__sync_bool_compare_and_swap(&other->next, gate->next, gate));
    pmrt_gate = gate;
}

static void leave_ring(const struct gate *gate)
{
    struct gate *previous = gate->next;
    while (previous->next != gate)
        previous = previous->next;
    previous->next = gate->next;
}

typedef void fork_handler(void);

/* One page of code, and one of data. Where no code may be made, the handler has to do without. */
static fork_handler *make_library_gate(void)
{
    const size_t page = pmrt_page_size(), size = (uintptr_t)gate_code_end - (uintptr_t)gate_code;
    char *pages = pmrt_allocate(2 * page);
    if (!pages)
        return before_fork;
    join_ring((struct gate *)(pages + page));
    memcpy(pages, gate_code, size);
    store_u64(pages + size - 8, (uintptr_t)pmrt_gate);
    if (pmrt_syscall(SYS_mprotect, pages, page, PROT_READ | PROT_EXEC) != 0)
        return before_fork;
    return (fork_handler *)pages;
}

void pmrt_watch_forks(void)
{
    static struct gate program_gate;
    if (is_watching)
        return;
    is_watching = true;
    if (pmrt_is_main_program() && !pmrt_gate)
        join_ring(&program_gate);
    pthread_atfork(pmrt_is_main_program() ? before_fork : make_library_gate(), NULL, in_child);
}

/* By now libc has forgotten the library's handlers, but another thread may be on its way in. */
void pmrt_unwatch_forks(void)
{
    is_watching = false;
    struct gate *const gate = pmrt_gate;
    if (!gate || pmrt_is_main_program())
        return;
    __atomic_store_n(&gate->before_fork, NULL, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&gate->threads_inside, __ATOMIC_SEQ_CST) > 0)
        pmrt_syscall(SYS_sched_yield);
    pmrt_gate = NULL;
    if (&__libc_single_threaded && __libc_single_threaded) {
        leave_ring(gate);
        pmrt_release((char *)gate - pmrt_page_size(), 2 * pmrt_page_size());
    }
}

void pmrt_before_raw_fork(void)
{
    struct gate *const first = pmrt_gate;
    for (struct gate *gate = first; gate; gate = gate->next == first ? NULL : gate->next) {
        __atomic_add_fetch(&gate->threads_inside, 1, __ATOMIC_SEQ_CST);
        fork_handler *const handler = __atomic_load_n(&gate->before_fork, __ATOMIC_SEQ_CST);
        if (handler)
            handler();
        __atomic_sub_fetch(&gate->threads_inside, 1, __ATOMIC_SEQ_CST);
    }
}

void pmrt_in_raw_child(void)
{
    for (struct gate *gate = pmrt_gate; gate; gate = gate->next == pmrt_gate ? NULL : gate->next)
        if (gate->before_fork)
            gate->in_child();
}
