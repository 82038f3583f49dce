/* Joining the store, and what a module adds to it later: values and checkpoints. */
#include "profile/stored.h"

#include "common/arithmetic.h"
#include "common/files.h"
#include "common/kernel.h"
#include "common/text.h"
#include "profile/ancestors.h"
#include "profile/continuous.h"
#include "profile/counters.h"
#include "profile/fork.h"
#include "profile/ledger.h"
#include "profile/page_bounds.h"
#include "profile/session.h"
#include "profile/value_list.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct membership pmrt_membership;
static struct membership *const self = &pmrt_membership;

/* A copy, because servers overwrite their environment to change their title. */
PMRT_LARGE char pmrt_run_folder[PATH_MAX];

bool pmrt_is_stored(void)
{
    return self->entry;
}

static bool owns_entry(void)
{
    return self->entry && self->pid == pmrt_pid();
}

struct stored_counts *pmrt_entry_create(const struct module *module, uint32_t image,
                                        size_t patch_count, uint64_t *offset)
{
    const size_t head = sizeof(struct stored_counts) + patch_count * sizeof(struct counter_change);
    const size_t counters = round_up(head, pmrt_page_size());
    const size_t bitmap = counters + pmrt_pages_of(module->counters).size;
    const size_t size = bitmap + pmrt_pages_of(module->bitmap).size;
    *offset = pmrt_store_allocate(&self->store, size);
    struct stored_counts *entry =
        *offset ? pmrt_store_map(&self->store, *offset, size, NULL) : NULL;
    if (!entry)
        return NULL;
    entry->size = size;
    entry->counters = counters;
    entry->bitmap = bitmap;
    entry->patch_count = patch_count;
    entry->image = image;
    if (blank_byte(module) != 0)
        memset((uint8_t *)entry + counters, blank_byte(module), module->counters.size);
    return entry;
}

static bool map_over(struct section section, uint64_t offset)
{
    const struct section pages = pmrt_pages_of(section);
    return pages.size == 0 || pmrt_store_map(&self->store, offset, pages.size, pages.start);
}

/* The bitmap goes first: should the counters then fail, sharing it does no harm. */
bool pmrt_entry_adopt(const struct module *module, struct stored_counts *entry, uint64_t offset)
{
    if (!map_over(module->bitmap, offset + entry->bitmap) ||
        !map_over(module->counters, offset + entry->counters)) {
        pmrt_release(entry, entry->size);
        return false;
    }
    pmrt_release((uint8_t *)entry + entry->counters, entry->size - entry->counters);
    entry->state = pmrt_counting.dumped ? STORED_DUMPED : STORED_COUNTING;
    pmrt_store_publish(&self->store, &entry->entry, offset);
    self->entry = entry;
    self->mapped_size = entry->counters;
    self->pid = pmrt_pid();
    self->values_size = self->values_sum = 0;
    return true;
}

/* Returns the memory of the entry's values, which nobody reads before the entry is final. */
static void discard_values(uint64_t offset, uint64_t size)
{
    void *pages =
        offset && !pmrt_is_confined ? pmrt_store_map(&self->store, offset, size, 0) : NULL;
    if (pages)
        pmrt_syscall(SYS_madvise, pages, size, MADV_REMOVE);
    pmrt_release(pages, size);
}

/* Returns false if they are lost. */
static bool update_values(const struct module *module)
{
    struct value_list values;
    if (!pmrt_collect_values(&values, module))
        return false;
    uint64_t sum = 0, size = 0;
    for (size_t i = 0; i < values.count; i++)
        sum += values.items[i].count * (values.items[i].value | 1);
    const uint64_t old = self->entry->values;
    uint64_t fresh = old;
    if (values.count > 0 && (!old || sum != self->values_sum))
        fresh = pmrt_image_store_values(&self->store, self->entry->image, module, values, &size);
    const bool stored = values.count == 0 || fresh;
    pmrt_release_values(&values);
    if (fresh && fresh != old) {
        __atomic_store_n(&self->entry->values, fresh, __ATOMIC_RELEASE);
        discard_values(old, self->values_size);
        self->values_size = size;
        self->values_sum = sum;
    }
    return stored;
}

void pmrt_stored_checkpoint(const struct module *module)
{
    if (!owns_entry() || pmrt_counting.dumped)
        return;
    pmrt_snapshot_free(self->checkpoint);
    self->checkpoint = pmrt_snapshot_take(module, true);
    update_values(module);
}

/* The checkpoint becomes an entry of its own, and takes the values along. */
static void submit_checkpoint(const struct module *module)
{
    const struct tally *tally = &self->checkpoint->tally;
    uint64_t offset;
    struct stored_counts *entry = pmrt_entry_create(module, self->entry->image, 0, &offset);
    if (!entry)
        return;
    pmrt_store_hold_block(&self->store, entry->image);
    entry->entry = self->entry->entry;
    entry->state = STORED_FINISHED;
    entry->is_checkpoint = true;
    entry->values = __atomic_exchange_n(&self->entry->values, 0, __ATOMIC_RELAXED);
    pmrt_copy_to_zeroed((uint8_t *)entry + entry->bitmap, tally->bitmap, module->bitmap.size);
    if (blank_byte(module) != 0)
        memcpy((uint8_t *)entry + entry->counters, tally->counters, module->counters.size);
    else
        pmrt_copy_to_zeroed((uint8_t *)entry + entry->counters, tally->counters,
                            module->counters.size);
    pmrt_store_publish(&self->store, &entry->entry, offset);
    pmrt_release(entry, entry->size);
}

static void discard_since_checkpoint(const struct module *module)
{
    self->entry->state = STORED_DUMPED;
    self->entry->inherits = false;
    if (self->checkpoint)
        submit_checkpoint(module);
    pmrt_snapshot_free(self->checkpoint);
    self->checkpoint = NULL;
    discard_values(__atomic_exchange_n(&self->entry->values, 0, __ATOMIC_RELAXED),
                   self->values_size);
}

static void take_in_inheritance(const struct module *module)
{
    uint8_t *counters = module->counters.start;
    if (!__atomic_exchange_n(&self->entry->inherits, false, __ATOMIC_RELAXED))
        return;
    if (self->base)
        pmrt_add_counters(module, counters, counters, self->base, module->counters.size);
    apply_counter_changes(counters, module->version, (struct counter_change *)(self->entry + 1),
                          self->entry->patch_count);
}

static void observe(enum counter_event event)
{
    if (!owns_entry())
        return;
    if (event == COUNTERS_WILL_BE_READ) {
        const struct module module = pmrt_own_module();
        take_in_inheritance(&module);
        return;
    }
    const struct session session = pmrt_session_begin();
    if (self->entry && event == COUNTERS_ARE_DISCARDED)
        discard_since_checkpoint(&session.module);
    else if (self->entry)
        self->entry->state = STORED_COUNTING;
    pmrt_session_end(&session);
}

static bool enter(const struct module *module)
{
    const uint32_t image = pmrt_image_acquire(&self->store, module);
    uint64_t offset;
    struct stored_counts *entry = image ? pmrt_entry_create(module, image, 0, &offset) : NULL;
    if (!entry)
        return false;
    pmrt_describe_process(&entry->entry.process, NULL);
    uint8_t *counters = (uint8_t *)entry + entry->counters;
    const struct section pages = pmrt_pages_of(module->counters);
    if (blank_byte(module) != 0)
        memcpy(counters, pages.start, pages.size);
    else
        pmrt_copy_to_zeroed(counters, pages.start, pages.size);
    pmrt_copy_to_zeroed((uint8_t *)entry + entry->bitmap, module->bitmap.start,
                        pmrt_pages_of(module->bitmap).size);
    return pmrt_entry_adopt(module, entry, offset);
}

void pmrt_join_store(const struct module *module)
{
    static bool has_tried;
    const char *address = has_tried ? NULL : pmrt_run_variable(STORE_COUNTS_VARIABLE);
    has_tried = true;
    if (!address || module->counters.size == 0 || pmrt_is_mapped() || !pmrt_has_own_pages(module))
        return;
    const char *name = pmrt_run_variable("LLVM_PROFILE_FILE");
    if ((name && strcmp(name, "/dev/null") == 0) || !pmrt_store_open(&self->store, address))
        return;
    if (!enter(module)) {
        pmrt_store_close(&self->store);
        return;
    }
    const char *folder = pmrt_store_folder(address);
    struct pmrt_text copy = pmrt_text_in(pmrt_run_folder, sizeof(pmrt_run_folder));
    pmrt_append_bytes(&copy, folder, strlen(folder));
    pmrt_append_bytes(&copy, "/", 1);
    pmrt_counting.observer = observe;
    pmrt_watch_forks();
}

bool pmrt_store_replaces(const char *name)
{
    return self->entry && !self->store.header->closed &&
           strncmp(name, pmrt_run_folder, strlen(pmrt_run_folder)) == 0;
}

void pmrt_note_own_file(void)
{
    if (self->store.header)
        self->store.header->wrote_own_files = true;
}

/* A host may load and unload a library any number of times, so nothing stays mapped. */
static void leave(const struct module *module, enum stored_state state)
{
    struct stored_counts *entry = self->entry;
    if (owns_entry())
        __atomic_store_n(&entry->state, state, __ATOMIC_RELEASE);
    self->entry = NULL;
    if (pmrt_is_main_program())
        return; /* another thread may be about to note an exec in the entry */
    pmrt_release(entry, self->mapped_size);
    pmrt_release(self->base, module->counters.size);
    pmrt_snapshot_free(self->checkpoint);
    pmrt_store_close(&self->store);
}

void pmrt_stored_exit(const struct module *module, bool is_last)
{
    if (!owns_entry())
        return;
    if (!pmrt_counting.dumped) {
        self->entry->lacks_values = !update_values(module);
        self->entry->state = STORED_EXITING;
    }
    if (is_last)
        leave(module, pmrt_counting.dumped ? STORED_DUMPED : STORED_FINISHED);
}

void pmrt_leave_store_for_own_file(const struct module *module)
{
    if (self->entry)
        leave(module, STORED_OWN_FILE);
}
