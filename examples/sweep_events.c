/* Can the controllers' counters be reprogrammed on the fly, to log every event? The monitor rotates
 * them while it waits, and says for what share of the time it saw each. */
#include <dramstat.h>
#include <err.h>
#include <stdio.h>

int main(void)
{
    DRAMSTAT_OPTIONS(dramstat_monitor_options, timing, .dwell_ns = 20000000);
    DRAMSTAT_OPTIONS(dramstat_count_options, options, .by = DRAMSTAT_BY_SYSTEM);
    struct dramstat_monitor *monitor;
    struct dramstat_error error;
    const struct dramstat_reading *rows;

    if (dramstat_open(&monitor, &timing, &error) < 0)
        errx(1, "%s", error.message);
    int rounds = dramstat_add_sweep(monitor, NULL, DRAMSTAT_ALL_ROUNDS, &options, &error);
    if (rounds < 0 || dramstat_start(monitor, &error) < 0)
        errx(1, "%s\n%s", error.message, error.remedy);
    while (dramstat_poll(monitor) < (uint64_t)rounds)
        dramstat_wait(monitor, (double)(dramstat_next_poll(monitor) - dramstat_now()) / 1e9);
    size_t count = dramstat_read(monitor, &rows);
    for (const struct dramstat_reading *row = rows; row < rows + count; row++)
        printf("%-48s %14.0f  seen %.1f%% of the time\n", row->metric, row->value,
               100 * row->coverage);
    dramstat_close(monitor);
    return 0;
}
