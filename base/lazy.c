#include "lazy.h"
#include "error.h"
#include <dlfcn.h>
#include <string.h>

int lazy_load(void *members, const char *soname, const char *names, struct dramstat_error *error)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);

    if (!library) {
        error_set(error, ELIBACC, "%s", dlerror());
        error_remedy(error, "install the package that has %s", soname);
        return -ELIBACC;
    }
    for (char *member = members; *names; names += strlen(names) + 1, member += sizeof(void *)) {
        void *call = dlsym(library, names);

        if (!call)
            return fail(error, ELIBBAD, "%s is too old: it lacks %s", soname, names);
        memcpy(member, &call, sizeof call);
    }
    return 0;
}
