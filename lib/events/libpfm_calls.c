/* libpfm takes its settings from the environment, once, and keeps them in globals. So that we
 * neither change nor depend on those of the program around us, it is loaded into a namespace of its
 * own, whose C library has its own environment, locale and strtok(). The state below stands for
 * that copy, of which a process can have only a few. */
#include "libpfm_calls.h"
#include <dlfcn.h>
#include <pthread.h>

#define SONAME "libpfm.so.4"

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct libpfm calls;
static struct dramstat_error load_error;
static bool has_tried;

static int load(struct dramstat_error *error)
{
    static char setting[] = "LIBPFM_ENCODE_INACTIVE=1", *environment[] = {setting, NULL};
    void *library = dlmopen(LM_ID_NEWLM, SONAME, RTLD_LAZY);
    char ***its_environment = library ? dlsym(library, "environ") : NULL;
    bool is_whole = its_environment;

#define BIND(call) is_whole = is_whole && (calls.call = (typeof(call) *)dlsym(library, #call));
    LIBPFM_CALLS(BIND)
    if (!is_whole) {
        error_set(error, ELIBACC, "%s", dlerror());
        error_remedy(error, "install the package that has " SONAME);
        return -ELIBACC;
    }
    *its_environment = environment;
    int code = calls.pfm_initialize();
    return code == PFM_SUCCESS ? 0 : fail(error, ELIBBAD, SONAME ": %s", calls.pfm_strerror(code));
}

const struct libpfm *libpfm_take(struct dramstat_error *error)
{
    pthread_mutex_lock(&lock);
    if (!has_tried)
        load(&load_error);
    has_tried = true;
    if (load_error.code) {
        if (error)
            *error = load_error;
        pthread_mutex_unlock(&lock);
        return NULL;
    }
    /* Its C library did not start this thread, and so has not set up its character tables. */
    calls.uselocale(LC_GLOBAL_LOCALE);
    return &calls;
}

void libpfm_release(const struct libpfm **libpfm)
{
    if (*libpfm)
        pthread_mutex_unlock(&lock);
}
