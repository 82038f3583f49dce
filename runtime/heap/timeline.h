/*
 * The timeline: live, mapped and resident memory over time, in a bounded number of points.
 *
 * No thread or timer drives it. The first malloc, free or mmap after an interval's end closes that
 * interval, before its own change counts. A point holds the exact maximum of its interval, with the
 * largest contexts at that moment. When the points run out, neighbours merge and the higher maximum
 * stays, so a spike keeps its height and its contexts however long the run becomes.
 *
 * A small context that keeps growing is never among the largest. So each one with live blocks also
 * has a series of samples, whose spacing doubles whenever they run out.
 */
#pragma once

#include "heap/base.h"

/* For a new process, also a forked one. */
void pmh_timeline_start(void);

/* Requires the lock of a shard, and no other. */
void pmh_timeline_advance(uint64_t ms);
/* Brings the resident memory up to date, too. It requires a stopped world. */
void pmh_timeline_update(uint64_t ms);

/* Keeps the records of the timeline as they are. Nobody waits meanwhile: the interval just grows.
 */
void pmh_timeline_freeze(void);
void pmh_timeline_thaw(void);
