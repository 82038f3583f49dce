/* Gives a forked child counters of its own in the store. */
#include "common/files.h"
#include "common/kernel.h"
#include "profile/counters.h"
#include "profile/inheritance.h"
#include "profile/page_bounds.h"
#include "profile/stored.h"

#include <string.h>
#include <sys/mman.h>

static struct membership *const self = &pmrt_membership;

static const void *fork_caller;

/* The parent's entry may be gone by the time that the child runs, so the child gets a copy. */
struct handed_down {
    struct store_process parent;
    const void *caller;
    uint32_t image, base;
    uint8_t bytes[]; /* what follows the counters on their last page, then the bitmap's pages */
};

static uint64_t call_in_file(const void *return_address)
{
    return return_address ? (uintptr_t)return_address - 1 - pmrt_own_segments().load_bias : 0;
}

void pmrt_stored_note_fork(const void *caller)
{
    fork_caller = caller;
}

/* A child of vfork sees its parent's entry, but its exec is not the parent's. */
void pmrt_stored_note_exec(const void *caller)
{
    struct stored_counts *const entry = self->entry;
    if (!entry || self->pid != pmrt_pid())
        return;
    entry->exec_caller = call_in_file(caller);
    entry->called_exec = true;
}

static struct section after_counters(const struct module *module)
{
    return section_between(module->counters.start + module->counters.size,
                           module->counters.start + pmrt_pages_of(module->counters).size);
}

/* Without a base, each patch is merely longer. Coverage bytes are few, and never get one. */
static void make_base(const struct module *module)
{
    const size_t size = module->counters.size;
    const uint64_t offset = pmrt_store_allocate(&self->store, size);
    uint8_t *base = offset ? pmrt_store_map(&self->store, offset, size, NULL) : NULL;
    if (!base)
        return;
    pmrt_copy_to_zeroed(base, module->counters.start, size);
    self->entry->base = pmrt_store_add_block(&self->store, 0, offset, size);
    if (self->entry->base)
        self->base = base;
    else
        pmrt_release(base, size);
}

void pmrt_stored_before_fork(const struct module *module)
{
    const struct stored_counts *entry = self->entry;
    if (!entry)
        return;
    const bool inherits = entry->inherits;
    if (!self->base && !inherits && blank_byte(module) == 0)
        make_base(module);
    const struct section rest = after_counters(module), bitmap = pmrt_pages_of(module->bitmap);
    const size_t carried = inherits ? entry->patch_count : 0;
    struct inheritance *inheritance = pmrt_inheritance_begin(
        module, carried, sizeof(struct handed_down) + rest.size + bitmap.size);
    if (inheritance) {
        memcpy(inheritance->changes, entry + 1, carried * sizeof(struct counter_change));
        inheritance->count = carried;
        pmrt_inheritance_compare(inheritance, module, module->counters.start,
                                 inherits ? NULL : self->base);
        struct handed_down *extra = (struct handed_down *)inheritance->extra;
        extra->parent = entry->entry.process;
        extra->caller = __atomic_exchange_n(&fork_caller, NULL, __ATOMIC_RELAXED);
        extra->image = entry->image;
        extra->base = entry->base;
        memcpy(extra->bytes, rest.start, rest.size);
        memcpy(extra->bytes + rest.size, bitmap.start, bitmap.size);
        pmrt_store_hold_block(&self->store, entry->image);
        pmrt_store_hold_block(&self->store, entry->base);
    }
    pmrt_inheritance_publish(inheritance);
}

static bool enter_as_child(const struct module *module, const struct inheritance *inheritance)
{
    const struct handed_down *extra = (const struct handed_down *)inheritance->extra;
    uint64_t offset;
    struct stored_counts *entry =
        pmrt_entry_create(module, extra->image, inheritance->count, &offset);
    if (!entry)
        return false;
    pmrt_describe_process(&entry->entry.process, &extra->parent);
    entry->base = extra->base;
    entry->inherits = true;
    entry->fork_caller = call_in_file(extra->caller);
    memcpy(entry + 1, inheritance->changes, inheritance->count * sizeof(struct counter_change));
    const size_t rest = after_counters(module).size;
    pmrt_copy_to_zeroed((uint8_t *)entry + entry->counters + module->counters.size, extra->bytes,
                        rest);
    pmrt_copy_to_zeroed((uint8_t *)entry + entry->bitmap, extra->bytes + rest,
                        pmrt_pages_of(module->bitmap).size);
    return pmrt_entry_adopt(module, entry, offset);
}

/* The child then counts in private memory and writes a file, as it would outside a run. */
static void go_private(const struct module *module, const struct inheritance *inheritance)
{
    const struct section pages = pmrt_pages_of(module->counters), rest = after_counters(module);
    if (!pmrt_mmap(pages.start, pages.size, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0))
        return;
    pmrt_fill(pages.start, module->counters.size, blank_byte(module));
    if (self->base)
        pmrt_copy_to_zeroed(pages.start, self->base, module->counters.size);
    apply_counter_changes(pages.start, module->version, inheritance->changes, inheritance->count);
    memcpy(rest.start, ((const struct handed_down *)inheritance->extra)->bytes, rest.size);
    self->entry = NULL;
}

void pmrt_stored_in_child(const struct module *module)
{
    struct stored_counts *parents = self->entry;
    if (!parents)
        return;
    const size_t mapped = self->mapped_size;
    const struct inheritance *inheritance = pmrt_inheritance();
    self->checkpoint = NULL; /* it is the parent's to submit */
    if (inheritance && enter_as_child(module, inheritance)) {
        pmrt_release(parents, mapped);
        return;
    }
    __atomic_add_fetch(&self->store.header->children_left_out, 1, __ATOMIC_RELAXED);
    if (inheritance)
        go_private(module, inheritance);
}
