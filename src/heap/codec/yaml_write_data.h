/* The data access profile within the listing of an indexed heap profile. */
#pragma once

#include "base/file.h"
#include "heap/model/data_access.h"

/* Its lines in the summary comment. Like the next, it writes nothing if there is no such data. */
void heap_yaml_data_summary(const struct heap_data_access *access, struct buffer *out);

void heap_yaml_data(const struct heap_data_access *access, struct file_stream *stream);
