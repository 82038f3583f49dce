/* What a reader of a report must know beside its figures: crashes, and what could not be seen. */
#pragma once

#include "heap/model/process.h"

/* Each is a sentence in the form of a warning. Zeroed, it is empty. */
struct heap_notes VECTOR_OF(char *);

/* What one of HEAP_GAP_FLAGS means, and the way out. It follows the name of a program. */
const char *heap_gap_words(uint64_t flag);

/* Adds one note for each kind of trouble that any of the processes had. */
MUST_CHECK struct error *heap_notes_collect(struct heap_notes *notes,
                                            const struct heap_processes *processes);

void heap_notes_destroy(struct heap_notes *notes);
