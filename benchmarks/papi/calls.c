/* What one call costs, in dramstat, in PAPI and bare. Prints "NAME NANOSECONDS" lines.
 * usage: calls read CALLS OUR_EVENTS PAPI_EVENTS     a thread's events; - leaves PAPI out
 *        calls machine CALLS OUR_EVENTS PAPI_EVENTS  uncore events
 *        calls region CALLS                          under dramstat, or alone
 *        calls papi-region CALLS                     with PAPI_EVENTS in the environment */
#include <dramstat.h>
#include <err.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 31, MOST_WAYS = 4, MOST_LEADERS = 64 };

static long calls;
static int leaders[MOST_LEADERS], leader_count;
static double times[MOST_WAYS][ROUNDS];
static struct dramstat_error error;

/* The ways take turns, so that a change in the machine's speed meets them all. */
#define TIME(way, round, call)                                                                     \
    do {                                                                                           \
        int64_t start = dramstat_now();                                                            \
        for (long left = calls; left > 0; left--)                                                  \
            if (!(call))                                                                           \
                errx(1, "failed: %s", #call);                                                      \
        times[way][round] = (double)(dramstat_now() - start) / (double)calls;                      \
    } while (0)

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_median(const char *name, int way)
{
    qsort(times[way], ROUNDS, sizeof(double), compare_times);
    printf("%s %.2f\n", name, times[way][ROUNDS / 2]);
}

static int start_papi(char *events)
{
    int set = PAPI_NULL;

    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
        PAPI_create_eventset(&set) != PAPI_OK)
        errx(1, "PAPI does not start");
    for (char *event; (event = strsep(&events, ","));)
        if (PAPI_add_named_event(set, event) != PAPI_OK)
            errx(1, "PAPI refuses %s", event);
    if (PAPI_start(set) != PAPI_OK)
        errx(1, "PAPI does not count");
    return set;
}

/* Of the descriptors that count, each group's first. A read starts with the group's size. */
static void find_leaders(bool is_first_enough)
{
    uint64_t values[128], members = 0;

    for (int fd = STDERR_FILENO + 1; fd < 1024 && leader_count < MOST_LEADERS; fd++) {
        if (read(fd, values, sizeof values) <= 0 || members-- > 0)
            continue;
        members = values[0] - 1;
        leaders[leader_count++] = fd;
        if (is_first_enough)
            return;
    }
    if (!leader_count)
        errx(1, "no descriptor counts");
}

static bool read_leaders(void *values, size_t size)
{
    for (int i = 0; i < leader_count; i++)
        if (read(leaders[i], values, size) <= 0)
            return false;
    return true;
}

static void time_reads(bool is_threads, const char *ours, char *theirs)
{
    DRAMSTAT_OPTIONS(dramstat_count_options, how, .pids = &(int){0}, .pid_count = is_threads);
    struct dramstat_meter *meter = NULL;
    struct dramstat_monitor *monitor;
    const struct dramstat_reading *readings;
    const uint64_t *counts;
    long long values[128];

    if (is_threads && dramstat_meter_open(&meter, ours, NULL, &error) < 0)
        errx(1, "%s", error.message);
    if (dramstat_open(&monitor, NULL, &error) < 0 ||
        dramstat_add_events(monitor, ours, &how, &error) < 0 || dramstat_start(monitor, &error) < 0)
        errx(1, "%s", error.message);
    find_leaders(is_threads);
    int set = strcmp(theirs, "-") != 0 ? start_papi(theirs) : PAPI_NULL;
    for (int round = 0; round < ROUNDS; round++) {
        TIME(0, round, read_leaders(values, sizeof values));
        if (set != PAPI_NULL)
            TIME(1, round, PAPI_read(set, values) == PAPI_OK);
        TIME(2, round, dramstat_read(monitor, &readings) > 0);
        if (meter)
            TIME(3, round, dramstat_meter_read(meter, &counts) == DRAMSTAT_OK);
    }
    print_median("bare", 0);
    if (set != PAPI_NULL)
        print_median("papi", 1);
    print_median("monitor", 2);
    if (meter)
        print_median("meter", 3);
}

static void time_regions(bool is_ours)
{
    for (int round = 0; round < ROUNDS; round++) {
        if (is_ours)
            TIME(0, round, !dramstat_region_begin("solve") && !dramstat_region_end("solve"));
        else
            TIME(0, round, !PAPI_hl_region_begin("solve") && !PAPI_hl_region_end("solve"));
    }
    print_median("region", 0);
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 5)
        errx(2, "see the top of calls.c");
    calls = strtol(argv[2], NULL, 10);
    if (argc == 5)
        time_reads(strcmp(argv[1], "read") == 0, argv[3], argv[4]);
    else
        time_regions(strcmp(argv[1], "region") == 0);
    return 0;
}
