/* What a build job and the library that it preloads agree on. */
#pragma once

/* The job's folder. Without this variable the library does nothing. */
#define BUILD_FOLDER_VARIABLE "PROFMILL_BUILD_FOLDER"

/* A link to profmill in that folder. It is called with a tool's kind and its command line. */
#define BUILD_STEP_PROGRAM "profmill-build-step"

/* The flag for rustc by which cargo keeps a job's results apart from its ordinary ones. */
#define CARGO_MARKER "--cfg=profmill"
