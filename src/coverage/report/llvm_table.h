/* The tables of `llvm-cov report`, which are also the indexes of `show -output-dir`. */
#pragma once

#include "coverage/report/listing_options.h"
#include "coverage/report/llvm_text.h"

/* One row for each file, without the folders that all have in common. */
MUST_CHECK struct error *llvm_table_of_files(const struct painter *painter,
                                             const struct coverage *coverage,
                                             const struct covered_file_list *files,
                                             const struct listing_options *options);

/* One table for each file, with a row for each instantiation. */
MUST_CHECK struct error *llvm_table_of_functions(const struct painter *painter,
                                                 const struct coverage *coverage,
                                                 const struct covered_file_list *files,
                                                 const struct listing_options *options);

/* Is given a folder, which is empty or ends in a slash, once its table is in the painter's buffer.
 */
typedef struct error *folder_table_sink(void *context, struct span folder);

/* One table for each folder that has several entries. The outermost comes last. */
MUST_CHECK struct error *llvm_tables_of_folders(const struct painter *painter,
                                                const struct coverage *coverage,
                                                const struct covered_file_list *files,
                                                const struct listing_options *options,
                                                folder_table_sink *sink, void *context);
