/* A function order as a linker reads it: one symbol a line, and comments after "#". */
#pragma once

#include "base/buffer.h"
#include "count/ops/order.h"

void order_report(const struct function_order *order, bool was_tested, struct buffer *out);
