/*
 * Takes the heap profile of a process while it runs. It copies the runtime's records from outside,
 * so the process does nothing and waits for nothing, however many blocks it holds.
 */
#pragma once

#include "jobs/heap/dumps.h"

/* The pid of a `heap run` stands for all running processes of its command. */
MUST_CHECK struct error *heap_snapshot_process(int pid, struct heap_dumps *dumps);
