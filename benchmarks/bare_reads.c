/* The least that any monitor must do: sleep, and read each of dramstat's own groups.
 * usage: bare_reads INTERVAL_MS COUNT [EVENTS] */
#include "clock.h"
#include "dramstat.h"
#include <stdio.h>

enum { MOST_DESCRIPTORS = 4096 };

int main(int argc, char **argv)
{
    struct dramstat_monitor *monitor;
    struct dramstat_error error = {0};
    uint64_t values[128];
    int leaders[MOST_DESCRIPTORS], count = 0;

    if (argc < 3 || dramstat_open(&monitor, NULL, &error) < 0 ||
        (argc > 3 ? dramstat_add_events(monitor, argv[3], NULL, &error)
                  : dramstat_add_traffic(monitor, NULL, &error)) < 0 ||
        dramstat_start(monitor, &error) < 0) {
        fprintf(stderr, "bare_reads: %s\n", error.message);
        return 1;
    }
    /* A group's descriptors are adjacent, and a read starts with their number. */
    for (int fd = STDERR_FILENO + 1; fd < MOST_DESCRIPTORS; fd++)
        if (read(fd, values, sizeof values) > 0) {
            leaders[count++] = fd;
            fd += (int)values[0] - 1;
        }
    int64_t due = clock_ns(CLOCK_MONOTONIC);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        struct timespec wake = timespec_of(due += strtol(argv[1], NULL, 10) * MILLISECOND);

        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
        for (int i = 0; i < count; i++)
            if (read(leaders[i], values, sizeof values) < 0)
                return 1;
    }
    dramstat_close(monitor);
    return count == 0;
}
