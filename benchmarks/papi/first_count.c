/* Counts one event for itself, and prints how many nanoseconds have passed since it was started.
 * Built once with each library, and once with none: -DWITH_PAPI, -DWITH_DRAMSTAT.
 * usage: first_count EVENT START, where START is CLOCK_REALTIME before the exec, in microseconds */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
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
#elif defined(WITH_DRAMSTAT)
#include <dramstat.h>

static int count(const char *event)
{
    struct dramstat_meter *meter;
    const uint64_t *counts;

    return dramstat_meter_open(&meter, event, NULL, NULL) < 0 ||
           dramstat_meter_read(meter, &counts);
}
#else
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>

static int count(const char *event)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    long long value;

    if (strcmp(event, "cycles") != 0) {
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    }
    return read((int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0), &value, sizeof value) < 0;
}
#endif

int main(int argc, char **argv)
{
    struct timespec now;

    if (argc != 3 || count(argv[1]))
        return 1;
    clock_gettime(CLOCK_REALTIME, &now);
    printf("%lld\n", now.tv_sec * 1000000000LL + now.tv_nsec - 1000 * strtoll(argv[2], NULL, 10));
    return 0;
}
