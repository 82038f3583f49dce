/* Throwing and catching in C, so that the runtime needs no C++ library. */
#include "heap/linked/cxx.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <unwind.h>

OPTIONAL new_handler *_ZSt15get_new_handlerv(void);
extern OPTIONAL const void *const _ZTVSt9bad_alloc; /* the first word of its vtable */
extern OPTIONAL const char _ZTISt9bad_alloc;        /* its type_info */
OPTIONAL void *__cxa_allocate_exception(size_t size);
OPTIONAL void __cxa_throw(void *object, const void *type, void (*destructor)(void *));
OPTIONAL void *__cxa_begin_catch(void *exception);
OPTIONAL void __cxa_end_catch(void);

/* A C program can open a C++ library later, and privately: then only that library can tell. */
static const void *look_up(const void *linked, const char *name, uintptr_t code)
{
    Dl_info module;
    if (linked || !dladdr((const void *)code, &module))
        return linked;
    void *library = dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return NULL;
    const void *found = dlsym(library, name);
    dlclose(library);
    return found;
}

#define LOOK_UP(name, code) ((__typeof__(&(name)))look_up((const void *)&(name), #name, code))

new_handler *pmh_get_new_handler(uintptr_t code)
{
    new_handler *(*get)(void) = LOOK_UP(_ZSt15get_new_handlerv, code);
    return get ? get() : NULL;
}

UNSEEN void pmh_throw_bad_alloc(uintptr_t code)
{
    enum {
        WORDS_BEFORE_METHODS = 2
    };
    const void *const *vtable = LOOK_UP(_ZTVSt9bad_alloc, code);
    const char *type = LOOK_UP(_ZTISt9bad_alloc, code);
    __typeof__(&__cxa_allocate_exception) allocate = LOOK_UP(__cxa_allocate_exception, code);
    __typeof__(&__cxa_throw) throw = LOOK_UP(__cxa_throw, code);
    if (!vtable || !type || !allocate || !throw)
        return;
    const void **object = allocate(sizeof *object);
    *object = vtable + WORDS_BEFORE_METHODS;
    throw(object, type, NULL);
}

struct catcher {
    jmp_buf resume;
    struct _Unwind_Exception *volatile exception;
};

static THREAD_LOCAL struct catcher *innermost;

/* A personality routine. The second phase gets here once the frames below are cleaned up. */
__attribute__((used)) _Unwind_Reason_Code pmh_catch_all(int version, _Unwind_Action actions,
                                                        uint64_t language,
                                                        struct _Unwind_Exception *exception)
{
    (void)version;
    (void)language;
    if (actions & _UA_FORCE_UNWIND) /* the thread was cancelled */
        return _URC_CONTINUE_UNWIND;
    if (actions & _UA_SEARCH_PHASE)
        return _URC_HANDLER_FOUND;
    innermost->exception = exception;
    longjmp(innermost->resume, 1);
}

static UNSEEN __attribute__((noinline)) void *call_guarded(void *(*function)(const void *),
                                                           const void *argument)
{
    __asm__ volatile(".cfi_personality 0x1b, pmh_catch_all"); /* 0x1b: a 32-bit relative address */
    void *volatile result = function(argument); /* no tail call, which would drop this frame */
    return result;
}

UNSEEN void *pmh_call_and_catch(void *(*function)(const void *), const void *argument,
                                uintptr_t code)
{
    struct catcher catcher, *const outer = innermost;
    void *volatile result = NULL;
    innermost = &catcher;
    if (setjmp(catcher.resume) == 0) {
        result = call_guarded(function, argument);
    } else {
        void *(*begin)(void *) = LOOK_UP(__cxa_begin_catch, code);
        void (*end)(void) = LOOK_UP(__cxa_end_catch, code);
        if (begin && end) { /* these count the exception as caught, and destroy it */
            begin(catcher.exception);
            end();
        }
    }
    innermost = outer;
    return result;
}
