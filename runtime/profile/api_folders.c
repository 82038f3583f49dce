/* LLVM's calls about folders. They are weak because gcov's runtime brings its own along. */
#include "common/files.h"
#include "profile/api.h"

#include <errno.h>

__attribute__((weak)) unsigned __llvm_profile_get_dir_mode(void)
{
    return pmrt_folder_mode;
}

__attribute__((weak)) void __llvm_profile_set_dir_mode(unsigned mode)
{
    pmrt_folder_mode = mode;
}

__attribute__((weak)) void __llvm_profile_recursive_mkdir(char *path)
{
    const int saved_errno = errno;
    pmrt_make_parents(path, pmrt_folder_mode);
    errno = saved_errno;
}
