/*
 * An empty, page-aligned piece of a section makes the whole section start on a page, wherever the
 * piece lands in it. As the last piece it also makes the section end on one.
 *
 * It is not the last after LTO, or when the runtime comes before some objects. The rest of the last
 * page then belongs to the next section. The value sites and the marker are aligned as well, so
 * that this is never one that holds the program's variables or our pointers: it is the records.
 */
#include "profile/page_bounds.h"

#include "common/arithmetic.h"
#include "common/files.h"

#define TEXT_OF(number) #number
#define ALIGNED_PIECE(section, label, alignment)    \
    ".pushsection " section ", \"aw\", %progbits\n" \
    ".balign " TEXT_OF(alignment) "\n"              \
                                  ".globl " label "\n.hidden " label "\n" label ":\n"

/* clang-format off */
__asm__(ALIGNED_PIECE("__llvm_prf_cnts", "pmrt_counters_piece", LARGEST_PAGE_SIZE) ".popsection\n"
        ALIGNED_PIECE("__llvm_prf_bits", "pmrt_bitmap_piece", LARGEST_PAGE_SIZE) ".popsection\n"
        ALIGNED_PIECE("__llvm_prf_vals", "pmrt_sites_piece", LARGEST_PAGE_SIZE) ".popsection\n"
        ALIGNED_PIECE("__llvm_prf_cnts_end", "pmrt_marker", LARGEST_PAGE_SIZE) ".byte 0\n"
        ".popsection\n");
/* clang-format on */

extern const char pmrt_counters_piece[] __attribute__((visibility("hidden")));
extern const char pmrt_bitmap_piece[] __attribute__((visibility("hidden")));
extern const char pmrt_sites_piece[] __attribute__((visibility("hidden")));
extern const char pmrt_marker[] __attribute__((visibility("hidden")));

/* This keeps --gc-sections from dropping the pieces, and shows where ordinary variables are. */
static const char *volatile pieces[] = {pmrt_marker, pmrt_counters_piece, pmrt_bitmap_piece,
                                        pmrt_sites_piece};

static bool has_own_pages(struct section section)
{
    const uintptr_t start = (uintptr_t)section.start, end = start + section.size;
    const uintptr_t marker = (uintptr_t)pieces[0], variables = (uintptr_t)pieces;
    if (section.size == 0)
        return true;
    if (start % pmrt_page_size() != 0)
        return false;
    return end % pmrt_page_size() == 0 || (end < marker && (variables < end || variables > marker));
}

bool pmrt_has_own_pages(const struct module *module)
{
    return has_own_pages(module->counters) && has_own_pages(module->bitmap);
}

struct section pmrt_pages_of(struct section section)
{
    return (struct section){section.start, round_up(section.size, pmrt_page_size())};
}
