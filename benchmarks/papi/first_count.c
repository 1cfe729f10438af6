/* Counts one event for itself, and ends. Built once with each library: -DWITH_PAPI for PAPI.
 * usage: first_count EVENT */
#include <unistd.h>

#ifdef WITH_PAPI
#include <papi.h>

static int count(const char *event)
{
    int set = PAPI_NULL;
    long long value;

    return PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) ||
           PAPI_add_named_event(set, event) || PAPI_start(set) || PAPI_read(set, &value);
}
#else
#include <dramstat.h>

static int count(const char *event)
{
    struct dramstat_meter *meter;
    const uint64_t *counts;

    return dramstat_meter_open(&meter, event, NULL, NULL) < 0 ||
           dramstat_meter_read(meter, &counts);
}
#endif

int main(int argc, char **argv)
{
    _exit(argc != 2 || count(argv[1]));
}
