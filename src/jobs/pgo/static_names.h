/*
 * The name of a static function holds the path that its file was compiled by. To fit any checkout,
 * the profile keeps as little of those paths as still tells all functions apart: mostly no folder.
 */
#pragma once

#include "base/warn.h"
#include "count/model/profile.h"

/* What the names still say of the checkout's place. */
enum path_dependence {
    PATH_INDEPENDENT,
    PATH_DEPTH_IN_OPTION, /* the profile fits anywhere, but the option counts leading folders */
    PATH_IN_PROFILE,      /* relative paths need their folders, so absolute ones keep theirs */
};

struct static_names {
    char llvm_option[64]; /* with which clang gives the same names */
    enum path_dependence dependence;
};

/* Renames the functions of a profile whose names have their whole paths. */
MUST_CHECK struct error *static_names_shorten(struct static_names *names, struct profile *profile,
                                              const struct warnings *warnings);
